"""The flags of `report` and `write-back`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from bridge.cli.options import DEFAULT_CONFIG, AsJson, Config, Defines


class ReportFormat(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"
    markdown = "markdown"


FormatOption = Annotated[ReportFormat, Option("--format", help="The output format.")]
ShownDatabases = Annotated[
    list[str] | None, Option("--database", "-d", metavar="NAME", help="Cover only this database. Repeat for more.")
]
Tag = Annotated[str | None, Option(metavar="NAME", help="A Denodo tag.")]
Classification = Annotated[
    str | None, Option(metavar="NAME", help="A classification, or a pattern such as 'MICROSOFT.PERSONAL.*'.")
]

reports = typer.Typer(
    help="Report on sensitive data, access, use and coverage.", no_args_is_help=True, rich_markup_mode=None
)


@reports.command()
def exposure(
    tag: Tag = None,
    classification: Classification = None,
    config: Config = DEFAULT_CONFIG,
    databases: ShownDatabases = None,
    output_format: FormatOption = ReportFormat.table,
    as_json: AsJson = False,
    defines: Defines = None,
) -> None:
    """List everything that a tag's data reaches."""
    from bridge.cli.reports import print_report

    query = {"database": databases or (), "tag": tag, "classification": classification}
    raise typer.Exit(print_report(config, defines, "exposure", query, "json" if as_json else output_format.value))


@reports.command()
def access(
    view: Annotated[str | None, Option(metavar="NAME", help="A view, such as sales.customer.")] = None,
    column: Annotated[str | None, Option(metavar="NAME", help="A column, such as sales.customer.email.")] = None,
    tag: Tag = None,
    classification: Classification = None,
    config: Config = DEFAULT_CONFIG,
    databases: ShownDatabases = None,
    output_format: FormatOption = ReportFormat.table,
    as_json: AsJson = False,
    defines: Defines = None,
) -> None:
    """List who may read a view, a column or a tag's data."""
    from bridge.cli.reports import print_report

    query = {"database": databases or (), "view": view, "column": column, "tag": tag, "classification": classification}
    raise typer.Exit(print_report(config, defines, "access", query, "json" if as_json else output_format.value))


def _add_report(name: str, summary: str) -> None:
    @reports.command(name, help=summary)
    def command(
        config: Config = DEFAULT_CONFIG,
        databases: ShownDatabases = None,
        output_format: FormatOption = ReportFormat.table,
        as_json: AsJson = False,
        defines: Defines = None,
    ) -> None:
        from bridge.cli.reports import print_report

        query = {"database": databases or ()}
        raise typer.Exit(print_report(config, defines, name, query, "json" if as_json else output_format.value))


_add_report("unused", "List the views that nothing is known to use.")
_add_report("sources", "List each base view's table or file, linked or not.")
_add_report("coverage", "Show the shares with descriptions, owners, terms and lineage.")


def write_back(
    output: Annotated[Path, Option(metavar="FILE.vql", help="The file to write.")],
    classifications: Annotated[
        list[str] | None,
        Option("--classification", metavar="NAME[=TAG]", help="Turn this classification into a tag. Repeatable."),
    ] = None,
    terms: Annotated[
        list[str] | None, Option("--term", metavar="NAME[=TAG]", help="Turn this term into a tag. Repeatable.")
    ] = None,
    descriptions: Annotated[bool, Option("--descriptions", help="Copy the stewards' descriptions.")] = False,
    include_policy_tags: Annotated[
        bool, Option("--include-policy-tags", help="Also change tags that switch a security policy on or off.")
    ] = False,
    config: Config = DEFAULT_CONFIG,
    databases: ShownDatabases = None,
    defines: Defines = None,
) -> None:
    """Write the stewards' work as VQL, for Denodo.

    It writes a file for an administrator to review and run, and never changes the server. If you choose no
    classification, term or descriptions, it takes them all.
    """
    from bridge.analysis.write_back.choice import choose
    from bridge.cli.reports import run_write_back

    choice = choose(
        classifications or (), terms or (), descriptions=descriptions, includes_policy_tags=include_policy_tags
    )
    raise typer.Exit(run_write_back(config, defines, output, databases or [], choice))
