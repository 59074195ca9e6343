"""The command line, the samples' player, the overlay and video."""
