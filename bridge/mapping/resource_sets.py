"""Guesses how Purview writes a partitioned file's path when it groups such files into a resource set."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, islice, product

_MAX_FORMS = 24
_NEVER_GROUPED = re.compile(r"\.(pdf|doc[xm]?|dot[xm]?|xls[xmb]?|xlt[xm]?|xlc|ppt[xm]?|pps[xm]?|pot[xm]?|od[tsp])$")
_PART = re.compile(
    r"""(?P<guid>(?<![0-9a-f])[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?![0-9a-f]))
    | (?P<variable>@\{[^}/]*\})
    | (?P<date>(?<!\d)(?:19|20)\d\d(?P<gap>[-_./]?)(?:0[1-9]|1[0-2])(?P=gap)(?:0[1-9]|[12]\d|3[01])(?!\d))
    | (?P<keyed>year=\d{4}/month=\d\d?(?:/day=\d\d?)?(?!\d))
    | (?P<month>(?<!\d)(?:19|20)\d\d[-_/](?:0[1-9]|1[0-2])(?!\d))
    | (?P<language>(?<![^/])[a-z]{2}[-_][a-z]{2}(?![^/.]))
    | (?P<hex>(?<![a-z0-9])(?=\d*[a-f])[0-9a-f]{4}(?![a-z0-9]))
    | (?P<number>\d+)""",
    re.IGNORECASE | re.VERBOSE,
)


def resource_set_paths(segments: Sequence[str], *, is_file: bool) -> Iterator[str]:
    """Yields the possible paths, the likeliest first.

    Purview replaces only the parts that vary between files. One path cannot show which parts those are, so there are
    several guesses.
    """
    path = "/".join(segments)
    if not segments or (is_file and _NEVER_GROUPED.search(path)):
        return
    if not is_file or re.match(r"part-\d+", segments[-1]):
        # Spark's key=value folders and its part files become one placeholder.
        folders = list(segments[:-1] if is_file else segments)
        first_partition = next((index for index, name in enumerate(folders) if "=" in name), len(folders))
        for base in dict.fromkeys("/".join(folders[:end]) for end in (first_partition, len(folders))):
            yield from (f"{form}/{{SparkPartitions}}".lstrip("/") for form in islice(_forms(base), 4))
    if is_file:
        stem, dot, extension = path.rpartition(".")
        yield from (form + dot + extension for form in islice(_forms(stem), _MAX_FORMS) if form != stem)
    elif re.search(r"\d", segments[-1]):  # A file need not have an extension, as in userdata1_orc.
        yield from (form for form in islice(_forms(path), _MAX_FORMS) if form != path)


def _forms(text: str) -> Iterator[str]:
    """Yields the text with each variable part in its likeliest form, then with one part in another form, and so on."""
    parts = list(_PART.finditer(text))[-12:]
    choices = [_choices(part) for part in parts]
    for count in range(len(parts) + 1):
        for varied in combinations(range(len(parts)), count):
            options = [forms[1:] if index in varied else forms[:1] for index, forms in enumerate(choices)]
            for picked in product(*options):
                form = text
                for part, choice in reversed(list(zip(parts, picked, strict=True))):
                    form = form[: part.start()] + choice + form[part.end() :]
                yield form


def _choices(part: re.Match[str]) -> list[str]:
    """Returns what Purview may write in place of one variable part, the likeliest first."""
    text = part[0]
    numbers = re.sub(r"\d+", "{N}", text)
    if part["variable"]:  # Denodo fills it in for each query, usually with a date or a number.
        return [*(gap.join(("{Year}", "{Month}", "{Day}")) for gap in ("-", "", "/")), "{N}", "{GUID}"]
    if part["date"]:
        likely = [part["gap"].join(("{Year}", "{Month}", "{Day}")), numbers]
    elif part["keyed"] or part["month"]:
        names = iter(("{Year}", "{Month}", "{Day}"))
        likely = [re.sub(r"\d+", lambda _: next(names), text), numbers]
    elif part["hex"]:
        likely = ["{HEX}", numbers]
    elif part["number"]:
        year = ["{Year}"] if re.fullmatch(r"(19|20)\d\d", text) else []
        likely = ["{N}", *year, *(["{HEX}"] if len(text) == 4 else [])]
    else:
        likely = ["{GUID}" if part["guid"] else "{LOC}"]
    return list(dict.fromkeys([*likely, text]))
