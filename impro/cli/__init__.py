"""The command ``impro``."""
