"""From a graph, a size and memory requirements to a plan: one pure step in each file. See `pipeline`."""
