"""The field of view, and the frame between a photograph and a network."""
