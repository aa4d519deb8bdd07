"""The parts of Overview and Open a collection."""
