"""From a mask to centrelines, widths and rooted trees."""
