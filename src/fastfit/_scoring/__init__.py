"""From a model and a table to a file of scores."""
