"""Tells a mistyped or removed key of the bridge from a key that belongs to another program."""

import difflib
import re

from bridge.config.declarations import REMOVED_KEYS
from bridge.config.fields import relax
from bridge.config.keys import FAMILIES, KEYS_BY_RELAXED_NAME, known_key

_SPRING_KEY = re.compile(
    r"(spring|springdoc|management|info)\.|server\.(compression|error|forward|http2|jetty|max|netty|reactive|"
    r"server-header|servlet|shutdown|tomcat|undertow|use-forward)|server\.ssl\.(bundle|ciphers|client-auth|"
    r"enabled-protocols|key.?store.?(provider|type)|protocol|server-name|trust)|logging\.(charset|config|exception|"
    r"file$|file\.(clean|path|total)|group|include|level\.|log4j2|logback|path|pattern|register|structured|threshold)|"
    r"jasypt\.encryptor\.(bean|gcm|iv.?generator|pool|private|property|provider|proxy|public|salt|skip|string)",
    re.IGNORECASE,
)
"""Denodo's own bridge is a Spring application, so a settings file that comes from it may hold these keys."""

_BRIDGE_ONLY_KEY = re.compile(
    r"(archive|bridge|deletions?|history|lineage|openlineage|schedule|source|webhook)[._-]", re.I
)
"""Neither Spring nor Denodo's bridge has a key that starts like this."""

_MIN_SIMILARITY = 0.8
_MIN_SIMILARITY_OF_FAMILY = 0.88
"""A family's name is short, so it takes a closer match."""
_MIN_SIMILARITY_OF_VARIABLE = 0.92
"""The environment is full of other programs' variables, such as DENODO_HOME, so it takes the closest match."""


def replacement_of(name: str) -> str | None:
    """Returns the key to use today, if the name is a key that was removed."""
    return next((new for old, new in REMOVED_KEYS.items() if relax(old) == relax(name)), None)


def intended_key(name: str, *, in_environment: bool) -> str | None:
    """Returns the key that an unknown name was probably meant to be."""
    if _SPRING_KEY.match(name.replace("_", ".") if in_environment else name):
        return None
    words = re.split("[._-]", name[:200])
    if in_environment and _is_key_plus_one_word(words):
        return None
    similarity, key = max(_candidates(words, in_environment))
    if in_environment:
        threshold = _MIN_SIMILARITY_OF_VARIABLE
    else:
        threshold = 0.0 if _BRIDGE_ONLY_KEY.match(name) else _MIN_SIMILARITY
    if similarity < threshold:
        return None
    completions = {known for known in KEYS_BY_RELAXED_NAME.values() if relax(known).startswith(relax(name))}
    return completions.pop() if len(completions) == 1 else key


def _is_key_plus_one_word(words: list[str]) -> bool:
    """Such a name, like DENODO_PASSWORD_QA, is a variable of the user's own."""
    return any(known_key("".join(words[:index] + words[index + 1 :])) for index in range(len(words)))


def _candidates(words: list[str], in_environment: bool) -> list[tuple[float, str]]:
    name = "".join(words).lower()
    candidates = [(_similarity(name, spelling), key) for spelling, key in KEYS_BY_RELAXED_NAME.items()]
    for family in FAMILIES:
        if "NAME" in family:
            start, end = (relax(part) for part in family.split("NAME"))
            if words[0].lower() == start and len(words) > 2 and not in_environment:
                candidates.append((_similarity("".join(words[2:]).lower(), end), family))
            continue
        start = "".join(words[: len(re.split("[.-]", family))]).lower()
        similarity = _similarity(start, relax(family))
        # A variable such as SERVER_ROLE has no NAME part, so it belongs to another program.
        if similarity >= _MIN_SIMILARITY_OF_FAMILY and not (in_environment and start == name):
            candidates.append((similarity, f"{family}.NAME"))
    return candidates


def _similarity(first: str, second: str) -> float:
    # This quick test keeps a large environment from slowing every start.
    shares_an_end = first[:3] == second[:3] or first[-3:] == second[-3:]
    return difflib.SequenceMatcher(None, first, second).ratio() if shares_an_end else 0.0
