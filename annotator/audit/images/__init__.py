"""Near-duplicates, leaks and bad images."""
