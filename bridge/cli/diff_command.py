"""The flags of `diff`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from bridge.cli.options import EncodingOption


class DiffFormat(StrEnum):
    text = "text"
    json = "json"
    markdown = "markdown"


class FailOn(StrEnum):
    breaks = "breaks"
    removals = "removals"
    changes = "changes"
    exposure = "exposure"


def diff(
    old: Annotated[
        Path, Argument(metavar="OLD", help="The export before the change: a .vql file, or a folder of them.")
    ],
    new: Annotated[Path, Argument(metavar="NEW", help="The export after the change.")],
    output_format: Annotated[DiffFormat, Option("--format", help="The output format.")] = DiffFormat.text,
    as_json: Annotated[bool, Option("--json", help="The same as --format json.")] = False,
    fail_on: Annotated[
        list[FailOn] | None,
        Option(help="Besides a break, also exit with 3 on any removal, any change, or new exposure. Repeatable."),
    ] = None,
    consumers: Annotated[
        Path | None, Option(metavar="FILE", help="The consumers file. The views in it count as published.")
    ] = None,
    tags: Annotated[
        list[str] | None, Option("--tag", metavar="NAME", help="Follow only this tag, and not all. Repeatable.")
    ] = None,
    rules: Annotated[
        Path | None, Option(metavar="FILE", help="A rules file, whose propagate section gives the tags and the stops.")
    ] = None,
    environments: Annotated[
        list[str] | None,
        Option("--environment", metavar="NAME", help="Use only the files *.NAME.properties, and not all. Repeatable."),
    ] = None,
    old_properties: Annotated[
        Path | None, Option(metavar="FILE", help="The values for the old export's placeholders.")
    ] = None,
    new_properties: Annotated[
        Path | None, Option(metavar="FILE", help="The values for the new export's placeholders.")
    ] = None,
    database: Annotated[
        str | None, Option(metavar="NAME", help="The database to use if the exports do not name one.")
    ] = None,
    encoding: EncodingOption = None,
) -> None:
    """Compare two VQL exports: what breaks, and what is exposed.

    This needs no server and no settings. Exit codes: 0 nothing breaks, 1 a change was not understood, 2 a file cannot
    be read, 3 something breaks, or --fail-on applies.
    """
    from bridge.cli.diff import DiffOptions, run_diff

    options = DiffOptions(
        exports=(old, new),
        properties=(old_properties, new_properties),
        database=database,
        encoding=encoding,
        environments=environments or (),
        consumers=consumers,
        rules=rules,
        tags=tags or (),
    )
    raise typer.Exit(run_diff(options, DiffFormat.json if as_json else output_format, fail_on or ()))
