"""Cameras, shapes and models, built on the graph's API."""
