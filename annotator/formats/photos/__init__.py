"""Tags that are kept with each picture: in sidecars, or as keywords within it."""
