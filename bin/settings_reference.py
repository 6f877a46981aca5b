"""Writes the reference in docs/configuration.md from the declarations in bridge/config/declarations.py."""

import inspect
from pathlib import Path

from bridge.config.declarations import SECTIONS
from bridge.config.fields import Section
from bridge.config.keys import Setting, member_key, settings_of

PAGE = Path(__file__).resolve().parent.parent / "docs" / "configuration.md"
MARKER = "<!-- `python bin/settings_reference.py` writes the rest of this page from bridge/config/declarations.py. -->"


def regenerated(page: str) -> str:
    """Returns the page with all that follows the marker replaced."""
    handwritten = page[: page.index(MARKER)]
    return handwritten + "\n\n".join([MARKER, *map(_table, SECTIONS)]) + "\n"


def _table(section: type[Section]) -> str:
    heading = f"### {section.model_config['title']}"
    columns = ["| Key | Default | Meaning |", "|---|---|---|"]
    return "\n".join([heading, "", inspect.getdoc(section) or "", "", *columns, *map(_row, settings_of(section))])


def _row(setting: Setting) -> str:
    keys = [
        f"`{member_key(spelling, 'NAME')}`" if setting.is_family else f"`{spelling}`" for spelling in setting.spellings
    ]
    default, meaning = setting.field.default, setting.field.description
    if isinstance(default, bool):
        default = str(default).lower()
    elif setting.allowed_values:
        meaning = f"{meaning}. It must be {setting.allowed_values}"
    return f"| {' or '.join(keys)} | {'' if default is None else f'`{default}`'} | {meaning} |"


if __name__ == "__main__":
    PAGE.write_text(regenerated(PAGE.read_text(encoding="utf-8")), encoding="utf-8", newline="\n")
