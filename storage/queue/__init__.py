"""Jobs, their way through the queue, and the hosts that work on them."""
