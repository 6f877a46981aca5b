"""A history never reuses a name, and a rename only adds a suffix. So a name without that suffix is an identity."""

import re

from tests.support.world import PREFIX

RENAMED = "_renamed"
_SUFFIXES = re.compile(rf"{RENAMED}|~replaced~[0-9a-f]{{8}}")


def stem(name):
    """The same for an asset before and after a rename, and for its twin."""
    return _SUFFIXES.sub("", name)


def database_of(name):
    return name.removeprefix(PREFIX).partition("/")[2].partition("/")[0]


def view_of(name):
    """The view of a column or process, and None for any other asset."""
    found = re.match(r"(.*/views/[^/#]+)[/#]", name)
    return found and found[1]


def mentions(text, stems):
    """Whether the text names one of these assets, or a part of one."""
    return any(re.search(rf"{re.escape(each)}\b", stem(text)) for each in stems)
