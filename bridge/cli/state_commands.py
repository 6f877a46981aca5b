"""The flags of the commands that use only the state folder."""

from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from bridge.cli.options import DEFAULT_CONFIG, AsJson, Config, Defines


class ExportFormat(StrEnum):
    json = "json"
    csv = "csv"


def runs(
    run: Annotated[
        str | None, Argument(metavar="RUN", help="A run's id. Leave it out to list the latest runs.")
    ] = None,
    config: Config = DEFAULT_CONFIG,
    limit: Annotated[int, Option(metavar="N", min=1, max=100_000, help="How many runs to list.")] = 20,
    export: Annotated[ExportFormat | None, Option(help="Print all runs, or only RUN, with every change.")] = None,
    since: Annotated[
        datetime | None,
        Option(metavar="YYYY-MM-DD", formats=["%Y-%m-%d"], help="Leave out runs that started before this day (UTC)."),
    ] = None,
    asset: Annotated[
        str | None, Option(metavar="NAME", help="List what changed in one asset, such as sales.orders, and when.")
    ] = None,
    at: Annotated[
        str | None,
        Option(metavar="DATE", help="With --asset: show it as the bridge had written it by this day or time."),
    ] = None,
    columns: Annotated[bool, Option("--columns", help="With --asset: also list the changes in its columns.")] = False,
    as_json: AsJson = False,
    defines: Defines = None,
) -> None:
    """Show the history of syncs, or export it for an audit."""
    from bridge.cli.asset_history import show_asset_history
    from bridge.cli.runs import show_runs

    if asset is None and (at or columns):
        raise BadParameter("--at and --columns need --asset.")
    if asset is None:
        show_runs(config, defines, run, limit, export, since, as_json)
    elif run or export or since:
        raise BadParameter("It does not go with RUN, --export or --since.", param_hint="'--asset'")
    else:
        show_asset_history(config, defines, {"asset": asset, "at": at, "columns": columns}, as_json)


def backup(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder for the copy.")],
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
    defines: Defines = None,
) -> None:
    """Copy the state folder, even while the service runs."""
    from bridge.cli.backup import run_backup

    run_backup(config, defines, folder, as_json)
