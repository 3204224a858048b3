"""A pipeline as a value: words and the builder in, checks, words out."""
