"""What comes back from a frame: arrays, CUDA tensors and pictures to look at."""
