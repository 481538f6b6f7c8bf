"""The encoder's way into batches of columns. It knows nothing of files."""
