"""Evaluating one source, and scheduling many."""
