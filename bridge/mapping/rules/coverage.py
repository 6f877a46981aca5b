"""Finds the rules that match nothing, as when a folder that one names has been renamed in Denodo."""

from collections.abc import Iterator

from bridge.mapping.elements import drafts
from bridge.mapping.rules.match import Subject
from bridge.mapping.rules.rules import Rule, Rules
from bridge.model.estate import Estate, fold
from metamodel import SCANNED_KINDS, Kind

_OUTSIDE_DENODO = {kind.noun.replace(" ", "") for kind in (*SCANNED_KINDS, Kind.JOB)}


def unmatched_rules(rules: Rules, estate: Estate) -> list[Rule]:
    """The rules that match nothing in the databases that were read."""
    unmatched = [rule for rule in rules.rules if rule.match.kinds.isdisjoint(_OUTSIDE_DENODO)]
    for subject in _subjects(estate) if unmatched else ():
        if not (unmatched := [rule for rule in unmatched if rule.match.captures(subject) is None]):
            break
    return unmatched


def covers_rule(estate: Estate, rule: Rule, rules: Rules) -> bool:
    """Whether every database in which the rule could match was read in full."""
    complete = {fold(database.name) for database in estate.databases if database.complete or estate.is_closed(database)}
    patterns = rule.match.patterns.get("database")
    wanted = (name for name in estate.visible if not patterns or any(pattern.fullmatch(name) for pattern in patterns))
    return not estate.partial and all(fold(name) in complete for name in wanted if rules.filters.keeps_database(name))


def describe_unmatched(rule: Rule) -> tuple[str, str]:
    """The problem and its remedy."""
    return (
        f"The {rule.title} matches nothing in Denodo, so no asset gets its values.",
        "If what it names was renamed, correct the rule. Otherwise remove it.",
    )


def _subjects(estate: Estate) -> Iterator[Subject]:
    for draft in drafts(estate, "", None):
        yield draft.subject
        if "view" in draft.subject.kinds:
            yield draft.subject._replace(kinds=("process",))
