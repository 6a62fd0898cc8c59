"""Brings history from Slack, Discord and JSON Lines into the database."""
