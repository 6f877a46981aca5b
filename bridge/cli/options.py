"""The arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

DEFAULT_CONFIG = Path("conf/application.properties")

Config = Annotated[Path, Option("--config", metavar="FILE", help="The settings file.")]
Defines = Annotated[
    list[str] | None,
    Option("-D", metavar="NAME=VALUE", help="Overrides a setting, or gives the ENC(...) key."),
]
RequestFile = Annotated[
    Path | None,
    Argument(metavar="REQUEST.json", help="The request, or - for standard input. Flags override it."),
]
Databases = Annotated[
    list[str] | None,
    Option("--database", "--databases", "-d", metavar="NAME", help="Repeat for more; '*' means all."),
]
Collection = Annotated[
    str | None,
    Option("--collection-id", "--collection", metavar="ID", help="The collection's id or friendly name."),
]
Force = Annotated[
    bool | None, Option("--force-deletion/--no-force-deletion", help="Archive and delete obsolete assets.")
]
Move = Annotated[bool | None, Option("--move-assets", help="Move the databases' assets into that collection.")]
Rebind = Annotated[
    bool | None, Option("--rebind", help="Accept a new address of the Denodo server, or pair an export with it.")
]
Drop = Annotated[
    list[str] | None,
    Option(
        "--drop-database",
        "--drop-databases",
        metavar="NAME",
        help="Vouch that it was dropped, or has no views any more.",
    ),
]
Ticket = Annotated[str | None, Option(metavar="TEXT", help="A change ticket, for the history.")]
AsJson = Annotated[bool, Option("--json", help="Print only the reply, as JSON.")]


class Route(StrEnum):
    auto = "auto"
    jdbc = "jdbc"
    postgresql = "postgresql"


RouteOption = Annotated[Route, Option(help="How to reach Denodo. auto is JDBC if Java and a driver are at hand.")]
