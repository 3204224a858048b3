"""Telling ink from paper."""
