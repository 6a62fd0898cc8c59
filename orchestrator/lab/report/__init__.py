"""What `evaluate` finds, for the terminal, as JSON and as a page."""
