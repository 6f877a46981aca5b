"""The flags of `snapshot`, `carry`, `purge` and `datahub`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from bridge.cli.options import DEFAULT_CONFIG, AsJson, Config, Databases, Defines

Apply = Annotated[bool, Option("--apply", help="Write the changes. Without this, the command is a dry run.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a steward's value where the two differ.")]

snapshot = typer.Typer(
    help="Save the assets with their curation, or load them into a catalog.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@snapshot.command()
def save(
    file: Annotated[Path, Argument(metavar="FILE", help="The file to write, such as catalog.jsonl.")],
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
    defines: Defines = None,
) -> None:
    """Write every asset, with its lineage and curation, to a file."""
    from bridge.cli.transfer import run_save

    raise typer.Exit(run_save(config, defines, file, as_json=as_json))


@snapshot.command()
def load(
    file: Annotated[Path, Argument(metavar="FILE", help="A file that `snapshot save` wrote.")],
    config: Config = DEFAULT_CONFIG,
    collections: Annotated[
        list[str] | None,
        Option(
            "--collection",
            metavar="[OLD=]NEW",
            help="Put the new assets from the collection OLD into NEW. Without OLD, NEW takes those that are in the "
            "root, in none, or in one that this catalog lacks. Repeatable.",
        ),
    ] = None,
    overwrite: Overwrite = False,
    apply: Apply = False,
    as_json: AsJson = False,
    defines: Defines = None,
) -> None:
    """Bring a snapshot into the catalog, under the prefix in the settings."""
    from bridge.cli.transfer import run_load

    raise typer.Exit(
        run_load(config, defines, file, collections or [], overwrite=overwrite, apply=apply, as_json=as_json)
    )


def carry(
    source: Annotated[
        str, Argument(metavar="FROM", help="A view such as sales/views/orders, a database, or a prefix.")
    ],
    target: Annotated[str, Argument(metavar="TO", help="Another of the same kind. It must have been synced.")],
    config: Config = DEFAULT_CONFIG,
    overwrite: Overwrite = False,
    apply: Apply = False,
    as_json: AsJson = False,
    defines: Defines = None,
) -> None:
    """Copy curation between two views, databases or prefixes."""
    from bridge.cli.transfer import run_carry

    raise typer.Exit(run_carry(config, defines, source, target, overwrite=overwrite, apply=apply, as_json=as_json))


def purge(
    config: Config = DEFAULT_CONFIG,
    databases: Annotated[
        list[str] | None,
        Option("--database", "-d", metavar="NAME", help="Purge only this database, or the scanned source @NAME."),
    ] = None,
    force: Annotated[bool, Option("--force-deletion", help="Go ahead even if stewards have curated assets.")] = False,
    max_deletions: Annotated[
        str | None, Option(metavar="N|N%", help="Halt if it would delete more assets than this.")
    ] = None,
    apply: Apply = False,
    as_json: AsJson = False,
    defines: Defines = None,
) -> None:
    """Archive and delete all that the bridge wrote under its prefix."""
    from bridge.cli.transfer import run_purge

    named = [] if "*" in (databases or ()) else databases or []
    raise typer.Exit(run_purge(config, defines, named, max_deletions, force=force, apply=apply, as_json=as_json))


def datahub(
    output: Annotated[Path, Option(metavar="FILE", help="The file to write, such as denodo.json.")],
    config: Config = DEFAULT_CONFIG,
    databases: Databases = None,
    export: Annotated[
        Path | None, Option(metavar="EXPORT.vql", help="Read this export instead of Denodo. It needs no settings file.")
    ] = None,
    snapshot_file: Annotated[
        Path | None,
        Option("--snapshot", metavar="FILE", help="Take the curation from a snapshot, not from the catalog."),
    ] = None,
    no_catalog: Annotated[bool, Option("--no-catalog", help="Do not read the catalog in the settings.")] = False,
    env: Annotated[str, Option(metavar="NAME", help="DataHub's environment, for the views and their tables.")] = "PROD",
    instances: Annotated[
        list[str] | None,
        Option(
            "--instance",
            metavar="NAME=INSTANCE",
            help="DataHub's platform instance for a data source, or for a platform such as postgres or denodo.",
        ),
    ] = None,
    as_json: AsJson = False,
    defines: Defines = None,
) -> None:
    """Write the views, their lineage and their curation for DataHub."""
    from bridge.cli.datahub import Options, run_datahub

    options = Options(output, databases or [], export, snapshot_file, not no_catalog, env, instances or [])
    settings_file = config if config != DEFAULT_CONFIG or config.exists() else None
    raise typer.Exit(run_datahub(settings_file, defines, options, as_json=as_json))
