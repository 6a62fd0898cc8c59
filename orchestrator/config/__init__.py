"""The config file and the environment, as typed values."""
