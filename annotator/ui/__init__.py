"""Galleries, figures and state that the pages share."""
