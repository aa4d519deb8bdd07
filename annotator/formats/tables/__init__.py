"""Tables of images and tags, one module for each kind of file."""
