"""The inner loops of the searches. They read scores from a cache, and report the ones that it lacks."""
