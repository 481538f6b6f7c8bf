"""From batches of columns to a model's features. It knows nothing of files."""
