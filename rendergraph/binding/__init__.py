"""Names to resources, and values to bytes. Nothing here needs a GPU."""
