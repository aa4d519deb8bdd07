"""What all tables share, whichever kind of file holds them."""
