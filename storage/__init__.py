"""All that is kept or read. Nothing here calls a model."""
