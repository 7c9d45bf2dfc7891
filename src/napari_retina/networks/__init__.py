"""Architectures, model files and inference: the only runtime package that imports torch."""
