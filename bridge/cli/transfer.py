"""The commands `snapshot`, `carry`, `purge` and `jobs`."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from bridge.cli.inputs import local_caller, prepare_state, reading_settings
from bridge.cli.run import showing_progress, stopping
from bridge.cli.show import say, show_list, show_warnings
from bridge.config.catalog import read_catalog_settings
from bridge.config.settings import read_deletion_policy, read_log, read_prefix, read_settings, read_state_dir
from bridge.config.sources import read_source_names
from bridge.config.values import Values
from bridge.model.errors import BridgeError, Rejected, SettingsError
from bridge.model.policy import Limit
from bridge.model.text import counted
from bridge.operations.carrying import carry
from bridge.operations.catalog_run import CatalogRun
from bridge.operations.jobs.files import write_jobs
from bridge.operations.loading import load_snapshot
from bridge.operations.purge import purge
from bridge.operations.saving import save_snapshot
from bridge.outputs.plan_report import PlanReport
from bridge.runtime.log import start_log

_MAX_WARNINGS_PER_CODE = 30


def run_save(config: Path, defines: list[str] | None, file: Path, *, as_json: bool) -> int:
    try:
        with _running(config, defines, apply=False, as_json=as_json) as (run, _):
            saved = save_snapshot(run, file)
    except BridgeError as error:
        return finish(PlanReport(error=error), as_json)
    if as_json:
        warnings = list(map(asdict, saved.warnings))
        print(json.dumps({"status": "saved", "assets": saved.assets, "curated": saved.curated, "warnings": warnings}))
    else:
        show_warnings(saved.warnings, _MAX_WARNINGS_PER_CODE)
        say(f"Saved {counted(saved.assets, 'asset')} to {file}. {saved.curated:,} of them are curated.", "bold green")
    return 0


def run_load(
    config: Path,
    defines: list[str] | None,
    file: Path,
    collections: list[str],
    *,
    overwrite: bool,
    apply: bool,
    as_json: bool,
) -> int:
    def operation(run: CatalogRun, _: Values) -> PlanReport:
        return load_snapshot(run, file, collections, overwrites=overwrite)

    return _perform(config, defines, operation, apply=apply, as_json=as_json)


def run_carry(
    config: Path, defines: list[str] | None, source: str, target: str, *, overwrite: bool, apply: bool, as_json: bool
) -> int:
    def operation(run: CatalogRun, _: Values) -> PlanReport:
        return carry(run, source, target, overwrites=overwrite)

    return _perform(config, defines, operation, apply=apply, as_json=as_json)


def run_purge(
    config: Path,
    defines: list[str] | None,
    databases: list[str],
    limit: str | None,
    *,
    force: bool,
    apply: bool,
    as_json: bool,
) -> int:
    def operation(run: CatalogRun, values: Values) -> PlanReport:
        policy = read_deletion_policy(values)
        values.check()
        try:
            policy = policy._replace(limit=Limit.parse(limit)) if limit else policy
        except ValueError as error:
            raise Rejected("invalid_request", f"--max-deletions {error}.") from None
        return purge(run, databases, policy, is_forced=force)

    return _perform(config, defines, operation, apply=apply, as_json=as_json)


def run_jobs(config: Path, defines: list[str] | None, files: list[Path], *, apply: bool, as_json: bool) -> int:
    def operation(run: CatalogRun, values: Values) -> PlanReport:
        with reporting_bad_settings(as_json):
            settings = read_settings(values)
            values.check()
        return write_jobs(run, settings, files)

    return _perform(config, defines, operation, apply=apply, as_json=as_json)


@contextmanager
def reporting_bad_settings(as_json: bool) -> Iterator[None]:
    """A caller that asks for JSON gets it for this failure too."""
    try:
        yield
    except SettingsError as error:
        if as_json:
            print(json.dumps(PlanReport(error=Rejected("invalid_settings", " ".join(error.problems))).to_json()))
        raise


@contextmanager
def _running(
    config: Path, defines: list[str] | None, *, apply: bool, as_json: bool
) -> Iterator[tuple[CatalogRun, Values]]:
    with reporting_bad_settings(as_json), reading_settings(config, defines) as values:
        catalog, log_settings, state_dir = read_catalog_settings(values), read_log(values), read_state_dir(values)
        prefix, sources = read_prefix(values), read_source_names(values)
    run = CatalogRun(
        catalog=catalog, prefix=prefix, state_dir=state_dir, sources=sources, dry_run=not apply, caller=local_caller()
    )
    with showing_progress(run, "Signing in") as handler, stopping(run.stop):
        start_log(log_settings, console=handler)
        prepare_state(values, state_dir)
        yield run, values


def _perform(
    config: Path,
    defines: list[str] | None,
    operation: Callable[[CatalogRun, Values], PlanReport],
    *,
    apply: bool,
    as_json: bool,
) -> int:
    try:
        with _running(config, defines, apply=apply, as_json=as_json) as (run, values):
            report = operation(run, values)
    except BridgeError as error:
        report = PlanReport(error=error)
    return finish(report, as_json)


def finish(report: PlanReport, as_json: bool) -> int:
    if as_json:
        print(json.dumps(report.to_json()))
        return report.exit_code
    lists = (report.definitions, report.created, report.updated, report.deleted)
    done = ("Defined", "Created", "Updated", "Deleted")
    headings = ("To define", "To create", "To update", "To delete") if report.dry_run else done
    for heading, names in (*zip(headings, lists, strict=True), ("Not written", report.failed)):
        show_list(heading, sorted(names))
    show_warnings(report.warnings, _MAX_WARNINGS_PER_CODE)
    if report.deleted and not report.dry_run:
        say(f"To undo the deletions: denodo-purview-bridge restore {report.run_id}")
    if report.status == "planned" and report.error:
        say(f"With --apply, it would halt: {report.error.message}", "bold yellow")
    elif report.status == "planned":
        say(f"This is a dry run, and nothing was written. With --apply: {report.summary}.", "bold green")
    elif report.error:
        say(f"{report.status.capitalize()}: {report.message}", "bold red")
    else:
        say(f"Applied: {report.summary}.", "bold green")
    return report.exit_code
