"""The parts of the pages under Methods."""
