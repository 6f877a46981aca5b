"""The arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

DEFAULT_CONFIG = Path("conf/application.properties")

Config = Annotated[Path, Option("--config", metavar="FILE", help="The settings file.")]
Defines = Annotated[
    list[str] | None,
    Option("-D", metavar="NAME=VALUE", help="Override a setting, or pass the key that decrypts ENC(...) values."),
]
AsJson = Annotated[bool, Option("--json", help="Print only the result, as JSON.")]

RequestFile = Annotated[
    Path | None,
    Argument(
        metavar="REQUEST.json", help="A file with a sync request, or - for standard input. Options override its keys."
    ),
]
Databases = Annotated[
    list[str] | None,
    Option(
        "--database",
        "-d",
        metavar="NAME",
        help="A Denodo database. Repeat for more, or use '*' for all.",
    ),
]
CollectionId = Annotated[
    str | None,
    Option(
        "--collection-id", "--collection", metavar="ID", help="The collection for new assets, by id or friendly name."
    ),
]
ForceDeletion = Annotated[
    bool | None,
    Option(
        "--force-deletion/--no-force-deletion",
        help="Archive and delete obsolete assets, which are those that are gone from Denodo.",
    ),
]
MoveAssets = Annotated[
    bool | None,
    Option(
        "--move-assets",
        help="Move all assets of these databases into the collection that --collection-id or the rules give.",
    ),
]
Rebind = Annotated[
    bool | None,
    Option("--rebind", help="Accept that the Denodo server has a new address, or pair an export with its server."),
]
DropDatabases = Annotated[
    list[str] | None,
    Option(
        "--drop-database",
        metavar="NAME",
        help="Confirm that this database was dropped or has no views left, so that --force-deletion may empty it.",
    ),
]
OnObsolete = Annotated[
    str | None,
    Option(
        metavar="halt|keep",
        help="What to do about obsolete assets: halt the sync (the default), or keep them and sync the rest.",
    ),
]
GraceDays = Annotated[
    int | None,
    Option(metavar="N", help="Keep an obsolete asset for N days before it halts the sync or is deleted."),
]
MaxDeletions = Annotated[
    str | None, Option(metavar="N|N%", help="Halt if the sync would delete more assets than this.")
]
Prune = Annotated[
    bool | None,
    Option(
        "--prune",
        help="With --force-deletion, also delete assets that a filter now excludes, or that you restored.",
    ),
]
PlanId = Annotated[
    str | None,
    Option(metavar="ID", help="Halt unless the sync would write exactly what the plan with this id showed."),
]
Ticket = Annotated[str | None, Option(metavar="TEXT", help="A change ticket to record in the history.")]


def _check_encoding(label: str | None) -> str | None:
    if label is None:
        return None
    # The declarations are imported late, so that --help is quick.
    from bridge.config.declarations import check_encoding

    try:
        return check_encoding(label)
    except ValueError as error:
        raise BadParameter(f"It {error}.") from None


EncodingOption = Annotated[
    str | None,
    Option(
        metavar="NAME",
        callback=_check_encoding,
        help="The encoding of the export's files, such as windows-1252 or shift_jis. The default is utf-8.",
    ),
]


class DenodoRoute(StrEnum):
    auto = "auto"
    jdbc = "jdbc"
    postgresql = "postgresql"


RouteOption = Annotated[
    DenodoRoute,
    Option(help="How to connect to the simulated Denodo. auto uses JDBC if Java and a driver are installed."),
]
