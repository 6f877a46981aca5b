"""The commands and their flags. Each imports its work late, so that --help is quick."""

from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from bridge.cli.options import (
    DEFAULT_CONFIG,
    AsJson,
    Collection,
    Config,
    Databases,
    Defines,
    Drop,
    Force,
    Move,
    Rebind,
    RequestFile,
    Route,
    RouteOption,
    Ticket,
)

app = typer.Typer(
    help="Keeps Microsoft Purview's catalog in step with a Denodo server. New here? Run the demo command.",
    epilog="Exit codes: 0 done, 1 failed or partial, 2 bad usage or configuration, 3 halted or busy.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("denodo-purview-bridge"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


@app.command()
def demo(
    export: Annotated[Path | None, Argument(metavar="EXPORT.vql", help="Your own export, or a folder of them.")] = None,
    route: RouteOption = Route.auto,
    serve: Annotated[bool, Option("--serve", help="Leave it running, with its console.")] = False,
) -> None:
    """Watch it work on simulated servers, or on your export."""
    from bridge.cli.demo import run_demo, run_export_demo

    if export:
        run_export_demo(export, serve)
    else:
        run_demo(route, serve)


@app.command()
def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="Where conf/ and lib/ are made.")],
    prefix: Annotated[
        str | None, Option(metavar="TEXT", help="Starts every asset's qualified name. Choose it once.")
    ] = None,
) -> None:
    """Write a starting conf/ folder."""
    from bridge.cli.starter import write_starter

    write_starter(folder, prefix)


@app.command()
def encrypt(
    value: Annotated[
        str | None, Argument(metavar="VALUE", help="Better left out: it is then asked for, or read from a pipe.")
    ] = None,
    defines: Defines = None,
) -> None:
    """Make an ENC(...) value for the settings.

    The key is DENODO_EXPORT_ENCRYPTION_PASSWORD, from the environment or a -D argument.
    """
    from bridge.cli.encrypt import print_encrypted

    print_encrypted(value, defines)


@app.command()
def doctor(
    request: RequestFile = None,
    config: Config = DEFAULT_CONFIG,
    databases: Databases = None,
    collection_id: Collection = None,
    probe: Annotated[bool, Option("--probe", help="Also try the catalog on scratch assets, and remove them.")] = False,
    as_json: AsJson = False,
    defines: Defines = None,
) -> None:
    """Check the set-up step by step, and say what to put right."""
    from bridge.cli.doctor import run_doctor

    flags = {key: value for key, value in (("databases", databases), ("collectionId", collection_id)) if value}
    raise typer.Exit(run_doctor(config, defines, request, flags, probe, as_json))


def _add_sync_command(name: str, summary: str) -> None:
    @app.command(name, help=summary)
    def command(
        request: RequestFile = None,
        config: Config = DEFAULT_CONFIG,
        databases: Databases = None,
        collection_id: Collection = None,
        force_deletion: Force = None,
        move_assets: Move = None,
        rebind: Rebind = None,
        drop_databases: Drop = None,
        on_obsolete: Annotated[
            str | None, Option(metavar="halt|keep", help="keep marks them and syncs the rest.")
        ] = None,
        grace_days: Annotated[int | None, Option(metavar="N", help="Keep an obsolete asset for so many days.")] = None,
        max_deletions: Annotated[str | None, Option(metavar="N|N%", help="Halt a larger deletion.")] = None,
        prune: Annotated[bool | None, Option("--prune", help="Take excluded and restored assets as obsolete.")] = None,
        renames: Annotated[
            list[str] | None, Option("--rename", metavar="FROM=TO", help="Keep a renamed asset.")
        ] = None,
        plan_id: Annotated[str | None, Option(metavar="ID", help="Apply only if the plan is still this one.")] = None,
        new_prefix: Annotated[bool | None, Option("--new-prefix", help="Accept a second prefix for a server.")] = None,
        full: Annotated[bool | None, Option("--full", help="Read every view's lineage again.")] = None,
        export_complete: Annotated[
            bool | None, Option("--export-complete", help="Vouch that the VQL export lacks nothing of its databases.")
        ] = None,
        ticket: Ticket = None,
        dry_run: Annotated[bool, Option("--dry-run", help="The same as plan.", hidden=name == "plan")] = False,
        as_json: AsJson = False,
        defines: Defines = None,
    ) -> None:
        from bridge.cli.run import run_sync

        flags: dict[str, Any] = {
            "databases": databases or None,
            "collectionId": collection_id,
            "forceDeletion": force_deletion,
            "moveAssets": move_assets,
            "rebind": rebind,
            "onObsolete": on_obsolete,
            "graceDays": grace_days,
            "maxDeletions": max_deletions,
            "prune": prune,
            "full": full,
            "exportComplete": export_complete,
            "ticket": ticket,
            "renames": [dict(zip(("from", "to"), one.split("=", 1), strict=False)) for one in renames or ()] or None,
            "planId": plan_id,
            "newPrefix": new_prefix,
            "dropDatabases": drop_databases or None,
            "dryRun": dry_run or name == "plan" or None,
        }
        given = {key: value for key, value in flags.items() if value is not None}
        raise typer.Exit(run_sync(config, defines, request, given, as_json))


_add_sync_command("plan", "Show what a sync would change, and write nothing.")
_add_sync_command("sync", "Run one sync, without the service.")


@app.command()
def restore(
    run: Annotated[str | None, Argument(metavar="RUN", help="A runId. Without it, the archive is listed.")] = None,
    config: Config = DEFAULT_CONFIG,
    assets: Annotated[
        list[str] | None, Option("--asset", metavar="NAME", help="Only this one, and its children.")
    ] = None,
    as_json: AsJson = False,
    defines: Defines = None,
) -> None:
    """Bring back what a run deleted, with its curation."""
    from bridge.cli.restore import run_restore

    run_restore(config, defines, run, assets or [], as_json)


@app.command()
def adopt(
    config: Config = DEFAULT_CONFIG,
    databases: Databases = None,
    old_prefix: Annotated[str | None, Option(metavar="TEXT", help="Only old assets whose names start so.")] = None,
    old_collection: Annotated[str | None, Option(metavar="ID", help="Only old assets in this collection.")] = None,
    apply: Annotated[bool, Option("--apply", help="Do it. Without this, nothing is written.")] = False,
    retire: Annotated[
        bool, Option("--retire", help="Then archive and delete the old assets that were copied.")
    ] = False,
    undo: Annotated[bool, Option("--undo", help="Put the old assets back as they were.")] = False,
    force: Annotated[bool, Option("--force-deletion", help="With --undo: also delete twins curated since.")] = False,
    as_json: AsJson = False,
    defines: Defines = None,
) -> None:
    """Take over from Denodo's own bridge, curation and all.

    Run it before a first sync. It lists the old assets that match, and with --apply syncs their databases and carries
    the curation over. See docs/moving.md.
    """
    from bridge.cli.adopt import run_adopt
    from bridge.cli.inputs import local_caller
    from bridge.operations.adoption.job import Options

    options = Options(apply, retire, force, tuple(databases or ()), old_prefix, old_collection, local_caller())
    raise typer.Exit(run_adopt(config, defines, options, undo, as_json))


class Export(StrEnum):
    json = "json"
    csv = "csv"


@app.command()
def runs(
    run: Annotated[str | None, Argument(metavar="RUN", help="A runId. Without it, the latest runs are listed.")] = None,
    config: Config = DEFAULT_CONFIG,
    limit: Annotated[int, Option(metavar="N", min=1, max=100_000, help="How many to list.")] = 20,
    export: Annotated[Export | None, Option(help="Print every run, or this one, with each change.")] = None,
    since: Annotated[
        datetime | None, Option(metavar="YYYY-MM-DD", formats=["%Y-%m-%d"], help="Only from this day on, in UTC.")
    ] = None,
    as_json: AsJson = False,
    defines: Defines = None,
) -> None:
    """Show the history of syncs, or export it for an audit."""
    from bridge.cli.runs import show_runs

    show_runs(config, defines, run, limit, export, since, as_json)


class Direction(StrEnum):
    upstream = "upstream"
    downstream = "downstream"
    both = "both"


@app.command()
def lineage(
    database: Annotated[str, Argument(metavar="DATABASE", help="As Denodo names it.")],
    view: Annotated[str, Argument(metavar="VIEW", help="One that has been synced.")],
    column: Annotated[str | None, Argument(metavar="COLUMN", help="Without it, whole views are followed.")] = None,
    config: Config = DEFAULT_CONFIG,
    direction: Annotated[Direction, Option(help="Which way to follow.")] = Direction.upstream,
    depth: Annotated[int, Option(metavar="N", help="How many steps to follow.")] = 10,
    as_json: AsJson = False,
    defines: Defines = None,
) -> None:
    """Show where a view or column comes from, or goes to."""
    from bridge.cli.lineage import print_lineage

    query = {"database": database, "view": view, "column": column, "direction": direction.value, "depth": depth}
    print_lineage(config, defines, query, as_json)


class Format(StrEnum):
    text = "text"
    json = "json"
    markdown = "markdown"


class FailOn(StrEnum):
    breaks = "breaks"
    removals = "removals"
    changes = "changes"


@app.command()
def diff(
    old: Annotated[Path, Argument(metavar="OLD", help="A VQL export, or a folder of them.")],
    new: Annotated[Path, Argument(metavar="NEW", help="The same after a change.")],
    form: Annotated[Format, Option("--format", help="How to print it.")] = Format.text,
    as_json: Annotated[bool, Option("--json", help="The same as --format json.")] = False,
    fail_on: Annotated[FailOn, Option(help="The least that gives exit code 3.")] = FailOn.breaks,
    database: Annotated[str | None, Option(metavar="NAME", help="For exports that do not name theirs.")] = None,
) -> None:
    """Show what changed between two exports, and what breaks.

    It needs no server and no settings. Exit codes: 0 nothing breaks, 3 something does, 1 a changed statement was not
    understood, 2 an export cannot be read.
    """
    from bridge.cli.diff import run_diff

    raise typer.Exit(run_diff(old, new, database, Format.json if as_json else form, fail_on))


@app.command()
def openlineage(
    config: Config = DEFAULT_CONFIG,
    databases: Databases = None,
    output: Annotated[Path | None, Option(metavar="FILE", help="Write one event on each line.")] = None,
    url: Annotated[str | None, Option("--url", metavar="URL", help="Post the events to this server.")] = None,
    defines: Defines = None,
) -> None:
    """Write Denodo's lineage as OpenLineage events."""
    from bridge.cli.openlineage import export_events

    export_events(config, defines, databases or ["*"], output, url)


@app.command()
def serve(config: Config = DEFAULT_CONFIG, defines: Defines = None) -> None:
    """Run the HTTPS service."""
    from bridge.cli.service import run_service

    run_service(config, defines)


@app.command()
def trigger(
    request: Annotated[Path, Argument(metavar="REQUEST.json", help="The request, or - for standard input.")],
    config: Config = DEFAULT_CONFIG,
    url: Annotated[
        str | None, Option("--url", metavar="URL", envvar="BRIDGE_URL", help="A service on another machine.")
    ] = None,
    ca_file: Annotated[
        Path | None, Option(metavar="FILE", envvar="BRIDGE_CA_FILE", help="The certificate to trust at --url.")
    ] = None,
    client_cert: Annotated[
        Path | None,
        Option(metavar="FILE", envvar="BRIDGE_CLIENT_CERT", help="A PEM file with a certificate and its key."),
    ] = None,
    defines: Defines = None,
) -> None:
    """Ask the running service for a sync, and print its reply."""
    from bridge.cli.trigger import trigger_sync

    raise typer.Exit(trigger_sync(config, defines, request, url, ca_file, client_cert))


@app.command()
def types(
    config: Config = DEFAULT_CONFIG,
    print_only: Annotated[bool, Option("--print", help="Print the definitions as JSON, and call nothing.")] = False,
    defines: Defines = None,
) -> None:
    """Install the catalog types, and nothing else."""
    from bridge.cli.types import install, print_definitions

    if print_only:
        print_definitions(config if config != DEFAULT_CONFIG or config.exists() else None, defines)
    else:
        install(config, defines)


@app.command()
def sandbox(
    folder: Annotated[Path, Option("--dir", metavar="DIR", help="Where its settings are written.")],
    estate: Annotated[Path | None, Option(metavar="FILE", help="What Denodo holds. Default: a sample in DIR.")] = None,
    route: RouteOption = Route.auto,
    faults: Annotated[str, Option(metavar="NAME=RATE,...", help="Faults to inject, such as purview=0.2.")] = "",
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same faults.")] = 0,
    atlas: Annotated[bool, Option("--atlas", help="Simulate Apache Atlas in place of Purview.")] = False,
) -> None:
    """Run a simulated Denodo and Purview until stopped."""
    from bridge.cli.sandbox import run_sandbox

    run_sandbox(estate, folder, route, faults, seed, atlas)
