"""Messages advise in the words of a JSON request. The terminal and the console put them in their own words."""

import re
from collections.abc import Callable

from pydantic.alias_generators import to_camel

from bridge.model.request import SyncRequest

_KEYS = [to_camel(name) for name in SyncRequest.model_fields]
# A database may be called "full", so a key of one word counts only with a value, or as `in "databases"`.
_KEY = "|".join([*(key + r'(?=": true)' * key.islower() for key in _KEYS), r'(?<=in ")databases'])
_MENTION = re.compile(rf'(?P<verb>\b[Ss]end (?:a larger )?)?"(?P<key>{_KEY})"(?:: "?(?P<value>true|keep|\d+)"?)?')


def reword(message: str, verb: str, spell: Callable[[str, str | None], str]) -> str:
    """`verb` takes the place of "send". `spell` is given a key, and its value unless that is `true` or not stated."""

    def replace(mention: re.Match[str]) -> str:
        lead = (mention["verb"] or "").replace("send", verb).replace("Send", verb.capitalize())
        return lead + spell(mention["key"], None if mention["value"] == "true" else mention["value"])

    return _MENTION.sub(replace, message).replace('see "renameSuggestions"', "see the suggested renames")


def as_flags(message: str, *, is_scan: bool = False) -> str:
    place = "schema" if is_scan else "database"
    irregular = {"databases": place, "dropDatabases": f"drop-{place}"}

    def flag(key: str, value: str | None) -> str:
        name = irregular.get(key) or re.sub("[A-Z]", lambda letter: f"-{letter[0].lower()}", key)
        return f"--{name} {value}" if value else f"--{name}"

    return reword(message, "add", flag).replace("Send the same request again", "Run the same command again")
