"""Additive models: which terms a table gets, their fit, and what is shown of them."""
