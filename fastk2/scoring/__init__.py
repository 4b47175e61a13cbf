"""Scores, tests of independence, and the cache between them and the searches."""
