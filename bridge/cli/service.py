"""The `serve` command."""

from pathlib import Path

from bridge.cli.inputs import prepare_state, reading_settings
from bridge.config.schedule import read_schedule
from bridge.config.server import read_server
from bridge.config.settings import read_log, read_settings
from bridge.runtime.log import start_log
from bridge.sources.java import NO_JAVA, find_java
from bridge.web.server import serve


def run_service(config: Path, defines: list[str] | None) -> None:
    with reading_settings(config, defines) as values:
        settings, server, log_settings = read_settings(values), read_server(values), read_log(values)
        schedule = read_schedule(values)
        # Java starts only with the first sync, which may be hours away and unattended. So its absence is reported now.
        if settings.denodo.address.route == "jdbc" and not find_java():
            values.problem("denodo.url", f"asks for JDBC, but {NO_JAVA}")
    start_log(log_settings)
    prepare_state(values, settings.state_dir)
    serve(settings, schedule, server, values)
