"""Turns what users pass into what the core reads, or says what is wrong with it."""
