"""What model calls cost, and the cache of their answers."""
