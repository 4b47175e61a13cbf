"""Tables of discrete data: reading, cleaning, binning and encoding."""
