import asyncio
import shutil
import socket
import sys
import traceback
from urllib.parse import quote

import pytest
from sqlalchemy import select
from sqlalchemy.exc import OperationalError

from orchestrator.runtime.errors import OperatorError
from orchestrator.setup.database import check_database
from orchestrator.setup.findings import Findings
from orchestrator.store import schema
from orchestrator.store.archive import opened
from orchestrator.store.database import looked_at, open_database
from orchestrator.store.message_queries import waiting
from tests.postgres import PASSWORD


async def test_workers_that_start_at_once_migrate_once(postgres, postgres_url):
    schemes = ("postgresql", "postgres", "postgresql+asyncpg")
    urls = [postgres_url.replace("postgresql", scheme) for scheme in schemes]
    for engine in await asyncio.gather(*map(open_database, urls)):
        await engine.dispose()
    name = postgres_url.rpartition("/")[2]
    assert postgres.sql("SELECT * FROM alembic_version", name) == schema.revisions()[-1]
    collations = "SELECT DISTINCT collation_name FROM information_schema.columns WHERE data_type = 'text'"
    assert postgres.sql(f"{collations} AND table_schema = 'public'", name) == "C"


async def refusal(url):
    """What start-up says. Doctor must find a fault too, and neither may show the password."""
    with pytest.raises(OperatorError) as started:
        await open_database(url)
    with pytest.raises(OperatorError) as checked:
        await asyncio.to_thread(check_database, url, Findings())
    printed = "".join(traceback.format_exception(started.value) + traceback.format_exception(checked.value))
    assert "s3cret" not in printed
    return str(started.value)


async def scalar(url, query):
    return await looked_at(url, lambda connection: connection.exec_driver_sql(query).scalar())


async def test_a_faulty_url_gets_its_cause_and_never_shows_the_password(postgres, postgres_url):
    with socket.socket() as closed, socket.create_server(("127.0.0.1", 0)) as silent:
        closed.bind(("127.0.0.1", 0))
        down, deaf = (
            postgres_url.replace(f":{postgres.port}/", f":{each.getsockname()[1]}/")
            for each in (closed, silent)
        )
        cases = {
            down: "server is running",
            f"{deaf}?connect_timeout=0.05": "did not answer",
            postgres_url.replace(PASSWORD, "s3cret-other"): "password authentication failed",
            postgres_url.replace(f":{PASSWORD}", "") + "?password=s3cret-other": "Check the user",
            postgres_url.replace(f":{PASSWORD}", ""): "Check the user",
            postgres_url.replace(PASSWORD, "p@s3cret"): "%40",
            postgres_url.replace("@127.0.0.1", ""): "not a database URL",
            f"{postgres_url}_absent": "createdb",
            f"{postgres_url}?sslmode=always": "sslmode",
            f"{postgres_url}?sslmode=verify-full&sslrootcert=absent.crt": "sslrootcert",
            f"{postgres_url}?colour=red": "remove that option",
        }
        for url, cause in cases.items():
            assert cause in await refusal(url)


@pytest.mark.parametrize(
    ("made", "changed", "cause"),
    [
        ("", "REVOKE CREATE ON SCHEMA public FROM PUBLIC", "GRANT CREATE"),
        ("OWNER keeper TEMPLATE template0 ENCODING LATIN1", "", "encoding LATIN1"),
        ("OWNER keeper", "CREATE TABLE messages (id integer)", "Another program"),
    ],
)
async def test_an_unfit_database_is_refused_and_left_alone(postgres, made, changed, cause):
    with postgres.database(made) as url:
        postgres.sql(changed, url.rpartition("/")[2])
        assert cause in await refusal(url)
        assert await scalar(url, "SELECT to_regclass('audit')") is None


async def test_a_newer_schema_is_refused(database_url):
    engine = await open_database(database_url)
    async with engine.connect() as connection:
        await connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    await engine.dispose()
    assert "newer Floorkeeper" in await refusal(database_url)


async def test_a_missing_driver_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "asyncpg", None)
    assert "[postgres]" in await refusal("postgresql://keeper:s3cret@127.0.0.1/log")


async def test_doctor_creates_nothing(postgres_url):
    findings = Findings()
    await asyncio.to_thread(check_database, postgres_url, findings)
    assert await scalar(postgres_url, "SELECT to_regclass('messages')") is None
    await (await open_database(postgres_url)).dispose()
    await asyncio.to_thread(check_database, postgres_url, findings)
    before, after = (finding.message for finding in findings.all)
    assert "next start" in before and "holds 0 messages" in after and PASSWORD not in before + after


@pytest.mark.skipif(not shutil.which("openssl"), reason="no openssl to make a certificate")
async def test_the_options_that_hosted_providers_hand_out(postgres, postgres_url, monkeypatch):
    assert "sslmode" in await refusal(f"{postgres_url}?sslmode=require")
    with postgres.encrypting() as certificate:
        encrypted = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
        assert "certificate" in await refusal(f"{postgres_url}?sslrootcert=system")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        for options in (
            "sslmode=require&channel_binding=require",
            "ssl=true&connect_timeout=30&keepalives=1&gssencmode=disable&supa=base-pooler.x",
            f"sslmode=verify-full&sslrootcert={certificate}&target_session_attrs=read-write",
            "sslmode=verify-full&sslrootcert=system",
        ):
            assert await scalar(f"{postgres_url}?{options}", encrypted)
        assert not await scalar(f"{postgres_url}?sslmode=disable", encrypted)
    assert await scalar(f"{postgres_url}?options=-c%20search_path%3Dours", "SHOW search_path") == "ours"


async def test_a_password_may_hold_any_character(postgres, postgres_url):
    postgres.sql("CREATE ROLE odd LOGIN PASSWORD 'a@b/c:d?e#f %+é'")
    url = postgres_url.replace(f"keeper:{PASSWORD}", f"odd:{quote('a@b/c:d?e#f %+é', safe='')}")
    assert await scalar(url, "SELECT current_user") == "odd"


@pytest.mark.parametrize("mode", ["fast", "immediate"])
async def test_pooled_connections_outlive_a_restart_of_the_server(postgres, postgres_url, mode):
    async with opened(postgres_url) as store:
        await asyncio.gather(*(waiting(store) for _ in range(4)))
        try:
            with pytest.raises(OperationalError):
                async with store.transaction() as connection:
                    await connection.execute(select(1))
                    postgres.stop(mode)
                    await connection.execute(select(1))
            with pytest.raises(OperationalError):
                await waiting(store)
        finally:
            postgres.start()
        assert await asyncio.gather(*(waiting(store) for _ in range(4))) == [0] * 4
        postgres.stop(mode)
        postgres.start()
        assert await asyncio.gather(*(waiting(store) for _ in range(4))) == [0] * 4
