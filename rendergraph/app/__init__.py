"""What a program holds: devices, renderers and batches."""
