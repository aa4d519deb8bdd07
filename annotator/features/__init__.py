"""Descriptors, encoders, and the distances and kernels between images."""
