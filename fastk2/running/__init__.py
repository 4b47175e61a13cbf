"""Long work: sharing it out on an executor, and keeping on disk what has finished."""
