"""Networks with their tables: fitting, sampling, missing cells, files and other libraries."""
