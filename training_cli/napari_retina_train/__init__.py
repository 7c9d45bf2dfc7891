"""Train and evaluate the networks of napari-retina."""
