"""What a table's columns become in a model."""
