"""Who is expected to answer, and whether a message is a probe."""
