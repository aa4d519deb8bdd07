"""Changing the rows of tag files, and nothing else in them."""
