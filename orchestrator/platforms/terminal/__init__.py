"""The terminal as a platform: one channel, in which whoever types can be any person."""
