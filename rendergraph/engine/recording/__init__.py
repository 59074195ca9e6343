"""From a plan to command buffers, which are kept and replayed."""
