"""The curator: a module per stage, joined in `graph`."""
