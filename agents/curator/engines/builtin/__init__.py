"""The built-in engine: extractive, offline, and silent when unsure."""
