"""Counting and scoring kernels: arrays in, arrays out. Nothing here imports `fastk2`."""
