"""Directed graphs, their equivalence classes, prior knowledge about them, and their files."""
