"""Kernels over a network with its tables: sampling, and the posterior of missing cells."""
