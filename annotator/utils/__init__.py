"""Plumbing that knows nothing of images or tags."""
