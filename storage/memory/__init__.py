"""Memory files as entries, and typed edits on them. Only `folder` touches the disk."""
