"""Readers of model files. They raise ValueError or OSError with the cause, and `load` adds the file's name."""
