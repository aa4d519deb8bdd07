"""Recognising a collection and its pictures after they were moved, copied or renamed."""
