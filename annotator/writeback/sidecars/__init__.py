"""Changing the tags in sidecars, and the keywords within photos."""
