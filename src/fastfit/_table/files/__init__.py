"""From files to batches of columns."""
