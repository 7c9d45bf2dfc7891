"""Results to napari layers and back, without Qt."""
