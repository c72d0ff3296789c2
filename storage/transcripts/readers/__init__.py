"""A module per transcript format."""
