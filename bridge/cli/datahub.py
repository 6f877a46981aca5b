"""The `datahub` command."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from bridge.cli.inputs import prepare_state, reading_settings
from bridge.cli.run import showing_progress, stopping
from bridge.cli.show import say, show_list, show_warnings
from bridge.cli.transfer import finish, reporting_bad_settings
from bridge.config.catalog import read_catalog_settings
from bridge.config.declarations import DenodoKeys
from bridge.config.denodo import read_denodo
from bridge.config.rules import read_rules
from bridge.config.settings import read_log, read_prefix, read_state_dir
from bridge.model.errors import BridgeError, Rejected, SyncWarning
from bridge.model.estate import fold
from bridge.model.request import parse_request
from bridge.model.snapshot import Record
from bridge.model.text import counted
from bridge.operations.catalog_run import CatalogRun
from bridge.operations.datahub import DataHubRun, Exported, export_to_datahub, require_datahub
from bridge.operations.saving import snapshot_records
from bridge.outputs.plan_report import PlanReport
from bridge.runtime.log import start_log
from bridge.state.snapshot_file import read_snapshot


class Options(NamedTuple):
    output: Path
    databases: list[str]
    export: Path | None
    snapshot: Path | None
    uses_catalog: bool
    env: str
    instances: list[str]


def run_datahub(config: Path | None, defines: list[str] | None, options: Options, *, as_json: bool) -> int:
    try:
        exported = _export(config, defines or [], options, as_json)
    except BridgeError as error:
        return finish(PlanReport(error=error), as_json)
    if as_json:
        reply = {
            "status": "partial" if exported.unread_databases else "saved",
            "views": exported.views,
            "proposals": exported.proposals,
            "unreadDatabases": exported.unread_databases,
            "warnings": list(map(asdict, exported.warnings)),
        }
        print(json.dumps(reply))
    else:
        show_warnings(exported.warnings)
        show_list("Databases that could not be read", exported.unread_databases)
        summary = f"Wrote {counted(exported.proposals, 'proposal')} for {counted(exported.views, 'view')}"
        say(f"{summary} to {options.output}.", "bold red" if exported.unread_databases else "bold green")
    return 1 if exported.unread_databases else 0


def _export(config: Path | None, defines: list[str], options: Options, as_json: bool) -> Exported:
    require_datahub()
    if options.output.resolve() in [path.resolve() for path in (options.snapshot, options.export) if path]:
        raise Rejected("invalid_request", "--output names a file that this command reads. Name another.")
    if not all("=" in pair for pair in options.instances):
        raise Rejected(
            "invalid_request", "Write --instance as NAME=INSTANCE, where NAME is a data source or a platform."
        )
    instances = {fold(name): instance for name, instance in (pair.split("=", 1) for pair in options.instances)}
    defines = [*defines, *([f"denodo.url=file:{options.export.absolute()}"] if options.export else [])]
    with reporting_bad_settings(as_json), reading_settings(config, defines) as values:
        has_catalog = values.is_set("purview.endpoint") or values.is_set("atlas.url")
        uses_catalog = has_catalog and options.uses_catalog and not options.snapshot
        catalog, state_dir = read_catalog_settings(values) if uses_catalog else None, read_state_dir(values)
        run = DataHubRun(
            denodo=read_denodo(values),
            rules=read_rules(values),
            # Without a catalog, the prefix only names assets in warnings.
            prefix=read_prefix(values) if catalog or values.is_set("prefix.qualified.name") else "denodo:/",
            catalog_url=values.section(DenodoKeys).catalog_url,
            request=parse_request({"databases": options.databases or ["*"]}),
            env=options.env.upper(),
            instances=instances,
        )
        log_settings = read_log(values)
    warnings: list[SyncWarning] = []

    def curation() -> Iterator[Record]:
        if options.snapshot:
            yield from read_snapshot(options.snapshot)
        elif catalog:
            prepare_state(values, state_dir)
            reading = CatalogRun(catalog=catalog, prefix=run.prefix, state_dir=state_dir, stop=run.stop)
            try:
                with reading.workspace() as workspace:
                    yield from snapshot_records(reading, workspace, warnings)
            except BridgeError as error:
                if error.code != "unknown_prefix":
                    error.message += " To do without the catalog, give --snapshot FILE or --no-catalog."
                    raise
                warnings.append(SyncWarning(error.code, None, f"{error.message} The file has no curation."))

    with showing_progress(run, "Reading Denodo") as handler, stopping(run.stop):
        start_log(log_settings, console=handler)
        exported = export_to_datahub(run, curation(), options.output)
    return exported._replace(warnings=warnings + exported.warnings)
