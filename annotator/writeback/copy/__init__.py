"""The format `source`: a copy of a collection in the layout that was read, with the decisions."""
