"""A fitted model: all that scoring a row needs."""
