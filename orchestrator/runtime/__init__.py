"""The clock, tasks and errors. Nothing in here knows of chat."""
