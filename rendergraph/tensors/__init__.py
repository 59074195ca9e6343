"""Arrays in CUDA memory, and DLPack in both directions. Nothing here knows Vulkan, and CUDA is loaded at first use."""
