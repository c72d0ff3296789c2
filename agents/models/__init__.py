"""Calls to chat and embedding models: the providers, and the retries, limits and errors that they share."""
