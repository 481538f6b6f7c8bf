"""A frame, records or a file as typed columns. Polars is needed only for files, dates and text."""
