"""Windows and their input."""
