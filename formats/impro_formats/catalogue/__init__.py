"""What each format is called, how it is recognised, what it holds, and its options."""
