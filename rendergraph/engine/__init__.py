"""Runs plans on a device: all that a renderer keeps from frame to frame."""
