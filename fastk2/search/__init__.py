"""The learners, one a file, and what they share."""
