"""The flags of `scan`."""

from typing import Annotated, Any

import typer
from typer import Argument, Option

from bridge.cli.options import (
    DEFAULT_CONFIG,
    AsJson,
    CollectionId,
    Config,
    Defines,
    GraceDays,
    MaxDeletions,
    OnObsolete,
    PlanId,
    Prune,
    Ticket,
)


def scan(
    name: Annotated[str, Argument(metavar="NAME", help="The source, as in the setting source.NAME.url.")],
    config: Config = DEFAULT_CONFIG,
    schemas: Annotated[
        list[str] | None, Option("--schema", metavar="NAME", help="Scan only this schema. Repeat for more.")
    ] = None,
    only_used: Annotated[
        bool, Option("--only-used", help="Scan only the tables that Denodo's base views read.")
    ] = False,
    collection_id: CollectionId = None,
    move_assets: Annotated[
        bool, Option("--move-assets", help="Move the assets into the collection in --collection-id.")
    ] = False,
    force_deletion: Annotated[
        bool, Option("--force-deletion", help="Archive and delete the assets of what the database has dropped.")
    ] = False,
    drop_schemas: Annotated[
        list[str] | None,
        Option("--drop-schema", metavar="NAME", help="Confirm that this schema was dropped, or has no tables left."),
    ] = None,
    on_obsolete: OnObsolete = None,
    grace_days: GraceDays = None,
    max_deletions: MaxDeletions = None,
    prune: Prune = None,
    plan_id: PlanId = None,
    rebind: Annotated[bool, Option("--rebind", help="Accept that the database has a new address.")] = False,
    ticket: Ticket = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show what would change, and write nothing.")] = False,
    as_json: AsJson = False,
    defines: Defines = None,
) -> None:
    """Catalog the tables of a database under Denodo."""
    from bridge.cli.run import run_sync

    flags: dict[str, Any] = {
        "source": name,
        "databases": schemas or ["*"],
        "collectionId": collection_id,
        "moveAssets": move_assets,
        "forceDeletion": force_deletion,
        "dropDatabases": drop_schemas or None,
        "onObsolete": on_obsolete,
        "graceDays": grace_days,
        "maxDeletions": max_deletions,
        "prune": prune,
        "planId": plan_id,
        "rebind": rebind,
        "ticket": ticket,
        "dryRun": dry_run,
    }
    defines = [*(defines or ()), *([f"source.{name}.only-used=true"] if only_used else [])]
    given = {key: value for key, value in flags.items() if value is not None}
    raise typer.Exit(run_sync(config, defines, None, given, as_json))
