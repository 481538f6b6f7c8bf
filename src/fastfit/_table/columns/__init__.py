"""Columns in memory, which reading gives and encoding takes."""
