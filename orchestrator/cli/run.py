"""`floorkeeper run`."""

from orchestrator.cli.options import ConfigOption


def run(config: ConfigOption = None) -> None:
    """Serve every platform that has tokens, and the dashboard. On PostgreSQL, join as a worker."""
    from orchestrator import service
    from orchestrator.runtime import log_format

    log_format.log_as_a_service()
    service.run(config)
