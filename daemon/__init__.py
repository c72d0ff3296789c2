"""The use cases, the command line, the web interfaces and the daemon process."""
