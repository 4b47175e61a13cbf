"""Many runs of a learner: the bootstrap, validation and benchmark grids."""
