"""A user's own estimators and files of scores, measured beside our methods."""
