"""The commands and their flags. Each command imports its implementation late, so that --help is quick."""

import inspect
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from bridge.cli.diff_command import diff
from bridge.cli.help import CommandsByTask
from bridge.cli.jobs_command import jobs
from bridge.cli.options import (
    DEFAULT_CONFIG,
    AsJson,
    CollectionId,
    Config,
    Databases,
    Defines,
    DenodoRoute,
    DropDatabases,
    EncodingOption,
    ForceDeletion,
    GraceDays,
    MaxDeletions,
    MoveAssets,
    OnObsolete,
    PlanId,
    Prune,
    Rebind,
    RequestFile,
    RouteOption,
    Ticket,
)
from bridge.cli.report_commands import reports, write_back
from bridge.cli.scan_command import scan
from bridge.cli.state_commands import backup, runs
from bridge.cli.transfer_commands import Apply, carry, datahub, purge, snapshot

app = typer.Typer(
    cls=CommandsByTask,
    help="Syncs a Denodo server's metadata into Microsoft Purview's catalog. New here? Run the demo command.",
    epilog="Exit codes: 0 success, 1 failed or partial, 2 wrong command line, settings or request, 3 halted or busy.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _show_version(is_requested: bool) -> None:
    if is_requested:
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
    export: Annotated[
        Path | None,
        Argument(metavar="EXPORT.vql", help="A VQL export, or a folder of .vql files, to use instead of the sample."),
    ] = None,
    encoding: EncodingOption = None,
    route: RouteOption = DenodoRoute.auto,
    serve: Annotated[
        bool, Option("--serve", help="Keep the demo running, so that you can open the web console.")
    ] = False,
) -> None:
    """Try the bridge on simulated servers."""
    from bridge.cli.demo import run_demo, run_export_demo

    if export:
        run_export_demo(export, encoding, serve)
    elif encoding:
        raise typer.BadParameter("It applies only to an export. Name one, or leave it out.", param_hint="'--encoding'")
    else:
        run_demo(route, serve)


@app.command()
def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder in which to create conf/, bin/ and lib/.")],
    prefix: Annotated[
        str | None,
        Option(
            metavar="TEXT", help="The start of every asset's qualified name. Do not change it after the first sync."
        ),
    ] = None,
) -> None:
    """Create example settings, and the two scripts of Denodo's manual."""
    from bridge.cli.starter import write_starter

    write_starter(folder, prefix)


@app.command()
def encrypt(
    value: Annotated[
        str | None,
        Argument(metavar="VALUE", help="The secret. It is safer to leave this out, and type or pipe the secret in."),
    ] = None,
    defines: Defines = None,
) -> None:
    """Encrypt a secret as an ENC(...) value for the settings.

    Give the key in DENODO_EXPORT_ENCRYPTION_PASSWORD, as an environment variable or with -D.
    """
    from bridge.cli.encrypt import print_encrypted

    print_encrypted(value, defines)


@app.command()
def doctor(
    request: RequestFile = None,
    config: Config = DEFAULT_CONFIG,
    databases: Databases = None,
    collection_id: CollectionId = None,
    probe: Annotated[
        bool, Option("--probe", help="Also install the types, then sync scratch assets and delete them.")
    ] = False,
    test_alert: Annotated[bool, Option("--test-alert", help="Also send a test alert to the webhook.")] = False,
    report: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write a report that is safe to share: it holds no name, host or secret."),
    ] = None,
    as_json: AsJson = False,
    defines: Defines = None,
) -> None:
    """Check the set-up step by step, and say what to fix."""
    from bridge.cli.doctor import run_doctor

    flags = {key: value for key, value in (("databases", databases), ("collectionId", collection_id)) if value}
    raise typer.Exit(run_doctor(config, defines, request, flags, probe, test_alert, report, as_json))


def _add_sync_command(name: str, summary: str) -> None:
    @app.command(name, help=summary)
    def command(
        request: RequestFile = None,
        config: Config = DEFAULT_CONFIG,
        databases: Databases = None,
        collection_id: CollectionId = None,
        collection_for_new: Annotated[
            str | None,
            Option(metavar="ID", help="The collection for new databases. The others stay where they are."),
        ] = None,
        force_deletion: ForceDeletion = None,
        move_assets: MoveAssets = None,
        move_strays: Annotated[
            bool | None,
            Option("--move-strays", help="Move the columns and processes that are listed as strays to their views."),
        ] = None,
        rebind: Rebind = None,
        drop_databases: DropDatabases = None,
        on_obsolete: OnObsolete = None,
        grace_days: GraceDays = None,
        max_deletions: MaxDeletions = None,
        prune: Prune = None,
        renames: Annotated[
            list[str] | None,
            Option(
                "--rename",
                metavar="FROM=TO",
                help="Keep the asset of what was renamed or moved, as in sales/views/old=hr/views/new.",
            ),
        ] = None,
        plan_id: PlanId = None,
        new_prefix: Annotated[
            bool | None,
            Option("--new-prefix", help="Accept a second prefix for a Denodo server that is already in the catalog."),
        ] = None,
        full: Annotated[
            bool | None,
            Option("--full", help="Read every view's lineage from Denodo, even if the view seems unchanged."),
        ] = None,
        quick: Annotated[
            bool | None, Option("--quick", help="Look only at what has changed in Denodo since the last sync.")
        ] = None,
        export_complete: Annotated[
            bool | None,
            Option(
                "--export-complete",
                help="Declare that the export has everything in its databases, so missing assets are obsolete.",
            ),
        ] = None,
        ticket: Ticket = None,
        dry_run: Annotated[bool, Option("--dry-run", help="Write nothing, like the plan command.")] = False,
        as_json: AsJson = False,
        defines: Defines = None,
    ) -> None:
        from bridge.cli.run import run_sync

        flags: dict[str, Any] = {
            "databases": databases or None,
            "collectionId": collection_id,
            "collectionForNew": collection_for_new,
            "forceDeletion": force_deletion,
            "moveAssets": move_assets,
            "moveStrays": move_strays,
            "rebind": rebind,
            "onObsolete": on_obsolete,
            "graceDays": grace_days,
            "maxDeletions": max_deletions,
            "prune": prune,
            "full": full,
            "quick": quick,
            "exportComplete": export_complete,
            "ticket": ticket,
            "renames": [dict(zip(("from", "to"), pair.split("=", 1), strict=False)) for pair in renames or ()] or None,
            "planId": plan_id,
            "newPrefix": new_prefix,
            "dropDatabases": drop_databases or None,
            "dryRun": dry_run or name == "plan" or None,
        }
        given = {key: value for key, value in flags.items() if value is not None}
        raise typer.Exit(run_sync(config, defines, request, given, as_json))

    if name == "plan":
        # A plan is always a dry run, so it has every option of a sync except --dry-run.
        signature = inspect.signature(command)
        parameters = [parameter for parameter in signature.parameters.values() if parameter.name != "dry_run"]
        command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]


_add_sync_command("plan", "Show what a sync would change, and write nothing.")
_add_sync_command("sync", "Sync Denodo's metadata into the catalog once.")
app.command()(scan)
app.command()(jobs)


@app.command()
def restore(
    run: Annotated[
        str | None,
        Argument(metavar="RUN", help="The runId of the run that deleted the assets. Omit it to list the runs."),
    ] = None,
    config: Config = DEFAULT_CONFIG,
    assets: Annotated[
        list[str] | None,
        Option(
            "--asset", metavar="NAME", help="Restore only this asset, with its children and its parents. Repeatable."
        ),
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show what would come back, and write nothing.")] = False,
    as_json: AsJson = False,
    defines: Defines = None,
) -> None:
    """Bring back what a run deleted, with its curation."""
    from bridge.cli.restore import run_restore

    raise typer.Exit(run_restore(config, defines, run, assets or [], dry_run=dry_run, as_json=as_json))


@app.command()
def adopt(
    config: Config = DEFAULT_CONFIG,
    databases: Databases = None,
    old_prefix: Annotated[
        str | None, Option(metavar="TEXT", help="Adopt only old assets whose qualified names start with this text.")
    ] = None,
    old_collection: Annotated[
        str | None, Option(metavar="ID", help="Adopt only old assets in this collection.")
    ] = None,
    apply: Apply = False,
    retire: Annotated[
        bool, Option("--retire", help="Also archive and delete the old assets whose curation has been copied.")
    ] = False,
    undo: Annotated[
        bool, Option("--undo", help="Undo the adoption, and put the old assets back as they were.")
    ] = False,
    force: Annotated[
        bool,
        Option(
            "--force-deletion",
            help="With --undo: go ahead even if stewards have curated the new assets, or old assets are lost.",
        ),
    ] = False,
    as_json: AsJson = False,
    defines: Defines = None,
) -> None:
    """Take over the assets of Denodo's own bridge.

    Run this before the first sync. It lists the old bridge's assets that match an element in Denodo. With --apply, it
    syncs their databases and carries their curation over to this bridge's assets. See docs/moving.md.
    """
    from bridge.cli.adopt import run_adopt
    from bridge.cli.inputs import local_caller
    from bridge.operations.adoption.context import Options

    options = Options(apply, retire, force, tuple(databases or ()), old_prefix, old_collection, local_caller())
    raise typer.Exit(run_adopt(config, defines, options, undo, as_json))


app.command()(runs)
app.command()(backup)


class LineageDirection(StrEnum):
    upstream = "upstream"
    downstream = "downstream"
    both = "both"


@app.command()
def lineage(
    database: Annotated[str, Argument(metavar="DATABASE", help="The view's database in Denodo.")],
    view: Annotated[str, Argument(metavar="VIEW", help="The view's name. The view must have been synced.")],
    column: Annotated[
        str | None, Argument(metavar="COLUMN", help="The column to trace. Leave it out to trace the whole view.")
    ] = None,
    config: Config = DEFAULT_CONFIG,
    direction: Annotated[
        LineageDirection, Option(help="upstream leads to the sources, and downstream to the consumers.")
    ] = LineageDirection.upstream,
    depth: Annotated[int, Option(metavar="N", help="How many steps to follow.")] = 10,
    as_json: AsJson = False,
    defines: Defines = None,
) -> None:
    """Show the lineage of a view or a column."""
    from bridge.cli.lineage import print_lineage

    query = {"database": database, "view": view, "column": column, "direction": direction.value, "depth": depth}
    print_lineage(config, defines, query, as_json)


app.add_typer(reports, name="report")
app.command("write-back")(write_back)
app.command()(diff)
app.add_typer(snapshot, name="snapshot")
app.command()(carry)
app.command()(purge)
app.command()(datahub)


@app.command()
def openlineage(
    config: Config = DEFAULT_CONFIG,
    databases: Databases = None,
    output: Annotated[
        Path | None, Option(metavar="FILE", help="Write the events to this file, one on each line.")
    ] = None,
    url: Annotated[str | None, Option("--url", metavar="URL", help="Post the events to this server.")] = None,
    defines: Defines = None,
) -> None:
    """Write Denodo's lineage as OpenLineage events."""
    from bridge.cli.openlineage import export_events

    export_events(config, defines, databases or ["*"], output, url)


@app.command()
def serve(config: Config = DEFAULT_CONFIG, defines: Defines = None) -> None:
    """Run the service: the API, the console and the schedule."""
    from bridge.cli.service import run_service

    run_service(config, defines)


@app.command()
def trigger(
    request: Annotated[
        Path, Argument(metavar="REQUEST.json", help="A file with a sync request, or - for standard input.")
    ],
    config: Config = DEFAULT_CONFIG,
    url: Annotated[
        str | None,
        Option(
            "--url", metavar="URL", envvar="BRIDGE_URL", help="The service's address, if it runs on another machine."
        ),
    ] = None,
    ca_file: Annotated[
        Path | None, Option(metavar="FILE", envvar="BRIDGE_CA_FILE", help="The certificate to trust at --url.")
    ] = None,
    client_cert: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            envvar="BRIDGE_CLIENT_CERT",
            help="A PEM file with a client certificate and its key, if the service requires one.",
        ),
    ] = None,
    defines: Defines = None,
) -> None:
    """Ask the running service for a sync, and print its reply."""
    from bridge.cli.trigger import trigger_sync

    raise typer.Exit(trigger_sync(config, defines, request, url, ca_file, client_cert))


@app.command()
def types(
    config: Config = DEFAULT_CONFIG,
    print_only: Annotated[
        bool, Option("--print", help="Print the type definitions as JSON instead of installing them.")
    ] = False,
    defines: Defines = None,
) -> None:
    """Install the bridge's types in the catalog."""
    from bridge.cli.types import install, print_definitions

    if print_only:
        print_definitions(config if config != DEFAULT_CONFIG or config.exists() else None, defines)
    else:
        install(config, defines)


@app.command()
def sandbox(
    folder: Annotated[
        Path, Option("--dir", metavar="DIR", help="The folder in which to write settings that point at the simulators.")
    ],
    estate: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="A JSON file with the simulated Denodo's databases. By default, a sample is written to DIR.",
        ),
    ] = None,
    route: RouteOption = DenodoRoute.auto,
    faults: Annotated[
        str,
        Option(
            metavar="NAME=RATE,...",
            help="Faults to inject. For example, purview=0.2 makes 20% of catalog requests fail.",
        ),
    ] = "",
    seed: Annotated[int, Option(metavar="N", help="The random seed. The same seed gives the same faults.")] = 0,
    atlas: Annotated[bool, Option("--atlas", help="Simulate Apache Atlas in place of Purview.")] = False,
) -> None:
    """Run a simulated Denodo and Purview until you stop them."""
    from bridge.cli.sandbox import run_sandbox

    run_sandbox(estate, folder, route, faults, seed, atlas)
