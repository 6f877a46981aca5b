"""Turns a wrapper's SQL into text that sqlglot can parse."""

import re
from typing import NamedTuple

VARIABLE = "denodo_variable"
"""Stands for each of Denodo's variables, which get their values when the query runs."""
DATABASE_LINK = "denodo_database_link"
"""Is the last part of the name of a table that is behind one of Oracle's database links."""

_QUOTED = r"""(?P<quoted>--[^\n]*|/\*.*?(?:\*/|\Z)|'[^']*'|"[^"]*"|\[[^\]\[\n']*\])"""
_ESCAPE = re.compile(r"\\([@^{}\\])")
_INTERPOLATION = re.compile(
    rf"""(?P<link>(?<=[\w"])\\?@(?!\{{)[\w.$]+)|{_QUOTED}|\\(?P<escaped>[@^{{}}\\])"""
    r"""|@(?P<variable>\{[^}]*\}|\w+)|\^\w+\((?:"[^"]*"|[^()"])*\)""",
    re.DOTALL,
)
_ENDING = re.compile(r"(\s+for\s+(read|fetch)\s+only)?(\s+with\s+(ur|cs|rs|rr))?\s*(;\s*(--.*)?)?\s*\Z", re.IGNORECASE)
_DURATION = r"(?:year|month|day|hour|minute|second|microsecond)s?"
_KEYWORD = r"(?:SELECT|DISTINCT|AS|AND|OR|BY|THEN|ELSE|WHEN|WHERE|ON)\b"
_REWRITES = {
    # Without WITH, the hint would read as a call or as a list of column names.
    "sqlserver": ((r"(?:\bWITH\s*)?\(\s*NOLOCK\s*\)", " "),),
    "db2": (
        (r"\bCURRENT\s+(?:DATE|TIME|TIMESTAMP|TIMEZONE|USER|SCHEMA|SERVER|SQLID)\b", "NULL"),
        (rf"(?P<kept>[-+]\s*(?:[\w.]+|\w*\([^()]*\)))\s+{_DURATION}\b", r"\g<kept>"),
        (rf"(?P<kept>(?<![\w.])(?!{_KEYWORD})[\w.]+)\s+{_DURATION}(?=\s*\+)", r"\g<kept>"),
    ),
    "sap": ((r"(?<=SELECT)\s+TOP\s+\d+\b", " "), (r"\bWITH\s+HINT\s*\((?:[^()]|\([^()]*\))*\)\s*\Z", " ")),
    "teradata": ((r"\A\s*LOCK(?:ING)?\s+(?:ROW|(?:TABLE|VIEW)\s+[\w.]+)\s+(?:FOR|IN)\s+ACCESS(?:\s+MODE)?\b", " "),),
}


class PlainSql(NamedTuple):
    text: str
    variables: frozenset[str]
    """The names of Denodo's variables, in lower case. A base view has a column for each."""
    has_hidden_part: bool
    """Whether an interpolation function may add a table when the query runs."""


def plain_sql(sql: str, scheme: str) -> PlainSql:
    variables = set(re.findall(r"(?<![\\\w])@\{?(\w+)", sql.lower()))
    dropped: list[str] = []

    def replace(match: re.Match[str]) -> str:
        if match["link"]:
            return f".{DATABASE_LINK}"
        if match["quoted"]:
            return _ESCAPE.sub(r"\1", match["quoted"])
        if match["escaped"]:
            return match["escaped"]
        if not (variable := (match["variable"] or "").strip("{}").lower()):
            dropped.append(match[0])
            return " "  # An interpolation function, such as ^ExecuteIfIsNotNull(...).
        variables.add(variable)
        return "1 = 1" if variable == "whereexpression" else VARIABLE

    text = _INTERPOLATION.sub(replace, sql).rstrip()
    for pattern, replacement in _REWRITES.get(scheme, ()):
        text = _replace_outside_quotes(pattern, replacement, text)
    has_hidden_part = any(re.search(r"\b(FROM|JOIN)\b", part, re.IGNORECASE) for part in dropped)
    return PlainSql(text[:-200] + _ENDING.sub("", text[-200:], count=1), frozenset(variables), has_hidden_part)


def _replace_outside_quotes(pattern: str, replacement: str, text: str) -> str:
    def replace(match: re.Match[str]) -> str:
        return match["quoted"] or match.expand(replacement)

    return re.sub(f"{_QUOTED}|{pattern}", replace, text, flags=re.IGNORECASE | re.DOTALL)
