"""The JSON that the command line and the HTTP API both give. Fields may be added, and none taken away."""
