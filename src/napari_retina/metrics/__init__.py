"""What is measured on the vessel trees, and the catalogue that names it."""
