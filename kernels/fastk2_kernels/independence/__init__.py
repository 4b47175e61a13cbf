"""Kernels that list independence tests and weigh their answers."""
