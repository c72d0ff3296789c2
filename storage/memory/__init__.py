"""Memory files as entries, and typed edits on them. Only `folder` writes them."""
