"""A compiler back end for AMD GPUs."""
