"""The workbench: a page on which a pipeline is seen, tuned by eye, and run."""
