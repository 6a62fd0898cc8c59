"""Takes a database back to an earlier schema."""

import sqlite3
from contextlib import closing
from importlib.resources import files

from alembic import command
from alembic.config import Config
from sqlalchemy import create_engine


def as_of_revision(path, revision):
    """With the rows and columns that it had room for then."""
    engine = create_engine(f"sqlite:///{(older := path.with_name('older.db'))}")
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(files("migrations")))
        command.upgrade(config, revision)
    engine.dispose()
    with closing(sqlite3.connect(older)) as database:
        database.execute("attach ? as newer", [str(path)])
        tables = "select name from {}.sqlite_master where type = 'table'"
        for (table,) in database.execute(
            f"{tables.format('main')} intersect {tables.format('newer')}"
        ).fetchall():
            if table not in ("alembic_version", "tallies") and not table.startswith(("sqlite_", "search")):
                columns = ", ".join(
                    f'"{row[1]}"' for row in database.execute(f"pragma main.table_info({table})")
                )
                database.execute(f"insert into main.{table} select {columns} from newer.{table}")
        database.commit()
    older.replace(path)
