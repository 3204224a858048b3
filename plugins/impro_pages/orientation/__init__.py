"""Finding which way up a page lies."""
