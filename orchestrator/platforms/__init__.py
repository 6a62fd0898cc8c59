"""Discord, Slack and the terminal, translated at the edge."""
