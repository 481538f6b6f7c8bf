"""Fits to data that comes in parts."""
