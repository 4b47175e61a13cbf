"""Fast structure learning for discrete Bayesian networks."""
