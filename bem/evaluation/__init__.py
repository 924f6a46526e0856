"""Compares the method with its alternatives on the user's own footage."""
