"""Alembic migrations, applied when the hub starts."""
