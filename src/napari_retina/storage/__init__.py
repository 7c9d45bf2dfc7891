"""Reading photographs and masks, and the results folder."""
