"""The web inbox: pages that are rendered on the server, and call what the command line and the API call."""
