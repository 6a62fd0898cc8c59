"""Which revision a database's schema has, and the way to the newest."""

from importlib.resources import files

from sqlalchemy import Connection, inspect

from orchestrator.runtime.errors import OperatorError

_MIGRATION_LOCK = (0x464B00, 0)


def revisions() -> list[str]:
    """Oldest first. Migrations are named by revision, which spares most starts the slow import of Alembic."""
    names = (script.name[:4] for script in (files("migrations") / "versions").iterdir())
    return sorted(name for name in names if name.isdecimal())


def revision(connection: Connection, name: str) -> str | None:
    """None for a database that Floorkeeper has not used yet. One that it cannot use is refused."""
    if connection.dialect.name == "postgresql":
        encoding = connection.exec_driver_sql("SHOW server_encoding").scalar()
        if encoding != "UTF8":
            raise OperatorError(
                f"The database {name} has the encoding {encoding}, which cannot hold every message. "
                "Make one with `createdb --encoding UTF8 --template template0 NAME`."
            )
    if not inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if found not in (None, *revisions()):
        raise OperatorError(
            f"The database {name} was made by a newer Floorkeeper or by another program (revision {found}). "
            "Upgrade, or set FLOORKEEPER_DATABASE_URL to another database."
        )
    return found


def migrate(connection: Connection, name: str) -> None:
    """Inside the caller's transaction. Of several processes that start at once, one does the work."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock{_MIGRATION_LOCK}")
    if revision(connection, name) == revisions()[-1]:
        return

    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("migrations")).replace("%", "%%"))
    command.upgrade(config, "head")
