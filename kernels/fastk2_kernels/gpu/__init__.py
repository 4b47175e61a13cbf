"""Counting and scoring on an NVIDIA GPU, through CuPy."""
