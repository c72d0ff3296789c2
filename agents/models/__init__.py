"""Calls to chat and embedding models: the client, its retries and limits, and its errors."""
