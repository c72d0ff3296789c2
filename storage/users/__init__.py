"""An agent's end users: the memory of each, and the export and erasure of all that is kept of one."""
