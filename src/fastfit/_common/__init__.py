"""What any part may need: messages, parameters, progress, threads and output files."""
