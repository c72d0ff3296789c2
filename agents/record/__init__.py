"""Each entry's record: when it had to be said again, and when it last mattered. No model is called."""
