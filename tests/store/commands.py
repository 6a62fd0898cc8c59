"""Runs `floorkeeper db`, and reads databases whole."""

import os
import subprocess
import sys

from sqlalchemy import MetaData, select, text

from orchestrator.store.database import looked_at


def db(folder, *words, **environ):
    command = [sys.executable, "-m", "orchestrator.cli", "db", *words]
    env = os.environ | {"FLOORKEEPER_DATABASE_URL": "sqlite:///hub.db"} | environ
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert "Traceback" not in done.stderr and "s3cret" not in done.stdout + done.stderr
    assert bool(done.returncode) == done.stderr.startswith("Error: ")
    return done.stdout + done.stderr


async def logged(channel, query):
    """Read the log of a test's hub, on either backend."""
    return [row._asdict() for row in await channel.hub.store.rows(text(query))]


RENAMED = {"errands": "jobs", "share": "partition"}


async def contents(url, like=None):
    """Every row of every table, whatever the revision. With `like`, only the tables and columns it has."""

    def read(connection):
        (found := MetaData()).reflect(connection)
        rows = {
            RENAMED.get(name, name): [
                {RENAMED.get(key, key): value for key, value in row.items()}
                for row in connection.execute(select(table)).mappings()
            ]
            for name, table in found.tables.items()
            if name != "alembic_version"
        }
        if like:
            rows = {
                name: [{key: row[key] for key in (like[name] or [row])[0]} for row in rows[name]]
                for name in like
            }
        return {name: sorted(each, key=repr) for name, each in rows.items()}

    return await looked_at(url, read)


def without_nuls(tables):
    def mended(value):
        return value.replace("\0", "\ufffd") if isinstance(value, str) else value

    return {
        name: sorted(({key: mended(value) for key, value in row.items()} for row in rows), key=repr)
        for name, rows in tables.items()
    }
