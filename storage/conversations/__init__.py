"""What is stored of conversations, and its erasure."""
