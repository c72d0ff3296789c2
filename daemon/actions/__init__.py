"""One function per use case. The command line, the API and the pages call these."""
