"""What every other layer uses: errors, text, redaction, tracing and git."""
