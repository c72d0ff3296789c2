"""Words, cue phrases and the search index. No model calls."""
