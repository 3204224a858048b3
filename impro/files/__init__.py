"""From paths to images and back: listing, reading, naming, fitting, staging and committing."""
