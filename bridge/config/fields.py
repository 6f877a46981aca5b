"""The types and helpers with which `declarations.py` declares a setting.

A validator's ValueError continues a sentence that starts with the key. It never quotes a value, which may be a secret.
"""

import ipaddress
import os
import re
import ssl
from collections.abc import Collection
from enum import Enum, auto
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    Strict,
    ValidationInfo,
    field_validator,
)


def relax(name: str) -> str:
    """Drops case and punctuation, as Spring does. PURVIEW_CLIENT_SECRET and purview.client.secret become equal."""
    return re.sub(r"[._-]", "", name).lower()


class Section(BaseModel):
    """A group of settings. Its title and its docstring open its table in docs/configuration.md."""

    # Most commands use few sections, so each validator is built on first use.
    model_config = ConfigDict(frozen=True, defer_build=True, hide_input_in_errors=True, arbitrary_types_allowed=True)

    @field_validator("*", mode="before")
    @classmethod
    def _relax_choice(cls, given: object, info: ValidationInfo) -> object:
        options = choices(cls.model_fields[info.field_name or ""].annotation)
        return next((option for option in options if relax(option) == relax(str(given))), given)


def setting(
    key: str,
    description: str,
    *,
    default: str | int | None = None,
    between: tuple[int, int] | None = None,
    also: str | None = None,
) -> Any:
    """Declares a setting. `default` is validated like a user's value, and `also` is a second spelling of the key."""
    low, high = between or (None, None)
    spellings = AliasChoices(key, also) if also else AliasChoices(key)
    return Field(default, validation_alias=spellings, description=description, ge=low, le=high, repr=False)


def choices(annotation: object) -> tuple[str, ...]:
    """Returns the options of the Literal in a type, if it has one."""
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return tuple(option for argument in get_args(annotation) for option in choices(argument))


class Trait(Enum):
    """Changes how a setting's text is read, before it is validated."""

    SECRET = auto()
    """The value is never shown. Quotes around it are part of it."""
    HOLDS_PATH = auto()
    """The value may hold Windows backslashes, which a properties file would otherwise read as escapes."""


def matching(pattern: str | re.Pattern[str], requirement: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(requirement)
        return text

    return AfterValidator(check)


def is_loopback(host: str) -> bool:
    """Judges the host as it is written, because the address that a name resolves to can change."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_url(text: str, schemes: Collection[str] = ("https", "http")) -> str:
    try:
        parts = urlsplit(text)
        is_valid = parts.scheme in schemes and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or re.search(r"[\s<>]", text):
        raise ValueError(f"must be an address that starts with {' or '.join(f'{scheme}://' for scheme in schemes)}")
    return text


def _base_url(*schemes: str, keeps_credentials: bool = False, keeps_query: bool = False) -> AfterValidator:
    """Checks an address, and drops its query, its fragment and its last slash."""

    def trim(text: str) -> str:
        parts = urlsplit(check_url(text, schemes))
        host = parts.netloc if keeps_credentials else parts.netloc.rpartition("@")[2]
        query = f"?{parts.query}" if keeps_query and parts.query else ""
        return f"{parts.scheme}://{host}{parts.path}".rstrip("/") + query

    return AfterValidator(trim)


def resolve_path(text: str, folder: Path) -> Path:
    # Spring has these two prefixes. The bridge has no class path, so both mean a file beside the settings.
    text = re.sub(r"^(classpath:/?|file:(//(?=/))?)", "", text)
    return Path(os.path.normpath(folder / os.path.expanduser(text)))


def check_readable(path: Path) -> Path:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        raise ValueError(f"names {path}, which is not a file that the bridge can read")
    return path


def _from_settings_folder(text: str, info: ValidationInfo) -> Path:
    assert isinstance(info.context, Path)
    return resolve_path(text, info.context)


def _check_certificates(path: Path) -> Path:
    try:
        ssl.create_default_context(cafile=path)
    except OSError:
        raise ValueError(f"names {path}, which holds no PEM certificate") from None
    return path


def _true_or_false(given: object) -> bool | None:
    return {"true": True, "false": False}.get(str(given).lower())


def _digits_only(given: object) -> int | None:
    """pydantic would read 3.000 as 3, though much of Europe writes 3000 that way."""
    return int(str(given)) if re.fullmatch(r"[0-9]{1,9}", str(given)) else None


Flag = Annotated[bool, BeforeValidator(_true_or_false)]
Number = Annotated[int, Strict(), BeforeValidator(_digits_only)]
Secret = Annotated[str, Trait.SECRET]
Url = Annotated[str, _base_url("https", "http")]
UrlWithQuery = Annotated[str, _base_url("https", "http", keeps_query=True)]
HttpsUrl = Annotated[str, _base_url("https")]
ProxyUrl = Annotated[str, _base_url("http", "https", keeps_credentials=True)]
LocalPath = Annotated[Path, BeforeValidator(_from_settings_folder), Trait.HOLDS_PATH]
ReadableFile = Annotated[LocalPath, AfterValidator(check_readable)]
CaFile = Annotated[ReadableFile, AfterValidator(_check_certificates)]
