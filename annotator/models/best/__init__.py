"""The default method and its parts."""
