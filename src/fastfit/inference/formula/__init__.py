"""Fits that are written as formulas. The command uses these modules too."""
