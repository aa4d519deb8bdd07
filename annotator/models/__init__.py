"""Taggers with scikit-learn's interface."""
