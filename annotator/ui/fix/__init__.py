"""The parts of the pages under Fix tags."""
