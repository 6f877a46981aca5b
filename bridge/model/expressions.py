"""Reads just enough of a VQL expression to say which functions a column goes through."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

TOKEN = re.compile(
    r"""(?P<text>'[^']*+(?:''[^']*+)*+'?)
      | (?P<comment>/\*.*?(?:\*/|\Z)|--[^\n]*)
      | (?P<name>"[^"]*+(?:""[^"]*+)*+"|[^\W\d][\w$]*+)(?P<call>\s*+\()?
      | (?P<number>\d[\w.]*+)
      | (?P<open>\() | (?P<close>\))""",
    re.VERBOSE | re.DOTALL,
)
_KEYWORDS = (
    *("and", "as", "asc", "between", "by", "case", "desc", "distinct", "else", "end", "false", "in", "is", "like"),
    *("not", "null", "or", "order", "partition", "then", "true", "when"),
    *("bigint", "decimal", "double", "float", "int", "integer", "long", "text", "varchar"),
)


def is_only_inside_calls(
    expression: str, is_wanted: Callable[[str], bool], column: str, columns: Sequence[str]
) -> bool:
    """Whether the expression is known to use `column` only inside calls of the wanted functions.

    `columns` are all those that the result is made from. Any other name may be an alias of `column`.
    """
    inside, outside = _names(expression, is_wanted)
    name, known = column.lower(), Counter(each.lower() for each in columns)
    if name in outside or not outside.keys() <= {*known, *_KEYWORDS}:
        return False
    # A server may give the expression of just one branch of a union. Each source must therefore be accounted for.
    return bool(inside) if len(columns) == 1 else inside[name] >= known[name]


def _names(expression: str, is_wanted: Callable[[str], bool]) -> tuple[Counter[str], Counter[str]]:
    """Counts the names inside the wanted calls, and those outside. A view's name before a column's is left out."""
    inside, outside = Counter[str](), Counter[str]()
    is_inside = [False]  # This stack has one entry for each open bracket.
    for token in TOKEN.finditer(expression):
        name = (token["name"] or "").lower()
        name = name[1:-1].replace('""', '"') if name.startswith('"') else name
        if token["call"] or token["open"]:
            is_inside.append(is_inside[-1] or bool(name and is_wanted(name)))
        elif token["close"] and len(is_inside) > 1:
            is_inside.pop()
        elif name and not expression.startswith(".", token.end()):
            (inside if is_inside[-1] else outside)[name] += 1
    return inside, outside
