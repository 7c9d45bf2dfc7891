"""From a mask to centrelines, widths and rooted trees. Places are complex numbers: column + 1j * row."""
