"""Windows, canvases and their input."""
