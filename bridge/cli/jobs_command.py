"""The flags of `jobs`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from bridge.cli.options import DEFAULT_CONFIG, AsJson, Config, Defines
from bridge.cli.transfer_commands import Apply


def jobs(
    files: Annotated[
        list[Path] | None,
        Argument(
            metavar="[FILE]...",
            help="OpenLineage events, or Spline plans and events. Without a file, it links what has appeared since.",
        ),
    ] = None,
    config: Config = DEFAULT_CONFIG,
    apply: Apply = False,
    as_json: AsJson = False,
    defines: Defines = None,
) -> None:
    """Write the lineage of Spark, dbt or Airflow jobs from files of their events."""
    from bridge.cli.transfer import run_jobs

    raise typer.Exit(run_jobs(config, defines, files or [], apply=apply, as_json=as_json))
