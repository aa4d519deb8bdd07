"""The parts of the pages under Explore."""
