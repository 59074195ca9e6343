"""Runs plans on a device: the renderer and what it keeps from frame to frame."""
