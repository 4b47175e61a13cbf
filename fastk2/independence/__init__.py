"""Learning from conditional independence."""
