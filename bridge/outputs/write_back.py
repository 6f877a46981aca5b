"""Writes a write-back proposal as VQL."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from bridge.model.names import AssetId
from bridge.model.quoting import vql_name, vql_text
from bridge.model.text import counted, one_line
from bridge.model.write_back import DescriptionChange, Proposal, TagChange
from metamodel import Kind

HEADING = "# Written by denodo-purview-bridge write-back."
_TARGETS_PER_STATEMENT = 2000
_NOUNS = {"base": "TABLE", "summary": "SUMMARY VIEW"}


def vql_lines(proposal: Proposal) -> Iterator[str]:
    # The empty line lets the file be appended to one that lacks its last line break.
    yield from ("", HEADING, "# Review it, and then run it in Denodo as an administrator.")
    if proposal.is_empty:
        yield "# There is nothing to run."
    for change in proposal.tags:
        yield ""
        if warning := policy_warning(change):
            yield _comment(f"POLICY: {warning}")
        if not change.is_left_out:
            yield from _tag_statements(change)
    ordered = sorted(proposal.descriptions, key=lambda change: change.element[1:])
    for database, changes in groupby(ordered, key=lambda change: change.element.database):
        yield from ("", f"CONNECT DATABASE {vql_name(database)};")
        for description in changes:
            yield ""
            if description.replaced:
                yield _comment(f"Replaces: {description.replaced}")
            yield _description_statement(description)
        yield from ("", "CLOSE;")
    yield from [""] if proposal.skipped else ()
    yield from (_comment(f"{name}: {reason}") for name, reason in proposal.skipped)


def policy_warning(change: TagChange) -> str | None:
    if change.policies == ():
        return None
    which = f"the security policy {', '.join(change.policies)}" if change.policies else "a policy that was not read"
    effect = f'The tag "{change.tag}" may switch {which} on or off.'
    changes = counted(len(change.added) + len(change.removed), "change")
    return (
        f"{effect} Left out: {changes}. To include them, add --include-policy-tags." if change.is_left_out else effect
    )


def _comment(text: str) -> str:
    """A tool that splits a script at semicolons, without regard to comments, must not find a statement in one."""
    return "# " + one_line(text).replace(";", ",")


def _tag_statements(change: TagChange) -> Iterator[str]:
    """CREATE OR REPLACE is never used, because it could overwrite the description of someone else's tag."""
    for start in range(0, max(len(change.added), len(change.removed)), _TARGETS_PER_STATEMENT):
        part = slice(start, start + _TARGETS_PER_STATEMENT)
        yield f"{'CREATE' if change.is_new and not start else 'ALTER'} TAG {vql_name(change.tag)}"
        yield f"    ADD_TO ({_targets(change.added[part])})"
        yield f"    REMOVE_FROM ({_targets(change.removed[part])});"


def _targets(elements: Sequence[AssetId]) -> str:
    def listed(kind: Kind, parts: int) -> str:
        names = (".".join(map(vql_name, each[1 : 1 + parts])) for each in elements if each.kind is kind)
        return ",".join(f"\n        {name}" for name in names)

    return f"VIEWS ({listed(Kind.VIEW, 2)}) COLUMNS ({listed(Kind.COLUMN, 3)})"


def _description_statement(change: DescriptionChange) -> str:
    head = f"ALTER {_NOUNS.get(change.view_kind, 'VIEW')} {vql_name(change.element.name)}"
    description = f"DESCRIPTION = {vql_text(change.text or '')}"
    if change.element.kind is Kind.VIEW:
        return f"{head} {description};"
    action = f"ADD ({description})" if change.text else "DROP DESCRIPTION"
    return f"{head} (ALTER COLUMN {vql_name(change.element.detail)} {action});"
