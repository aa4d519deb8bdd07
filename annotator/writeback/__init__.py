"""Writing a review out: into the source, into a copy of it, or in another format."""
