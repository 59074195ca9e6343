"""Acceleration structures on a device."""
