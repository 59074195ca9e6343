"""The only package that calls Vulkan. Importing it loads nothing: `api` finds the loader at the first call."""
