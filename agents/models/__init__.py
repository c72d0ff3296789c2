"""The chat model and its failures."""
