"""Works out which marks the bridge wants on an asset, from Denodo's tags and from the rules.

These marks are labels, classifications, terms, contacts and managed attributes. Stewards can add the same kinds.
"""

import hashlib
import re
import unicodedata
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from bridge.mapping.rules.match import Subject
from bridge.mapping.rules.rules import LABEL, OBJECT_ID, Rule, Rules, TagMapping
from bridge.mapping.rules.template import NoValue, render
from bridge.model.asset import Given, Marks, Setting
from bridge.model.curation import Mark, MarkKind
from bridge.model.estate import UNKNOWN, fold
from bridge.model.redaction import holds_credential, redact_uris

_ENDS_IN_DIGEST = re.compile(r".*--[0-9a-f]{10}", re.IGNORECASE)
_NO_ENVIRONMENT = "none"
_FROM_TAGS = frozenset((MarkKind.LABEL, MarkKind.CLASSIFICATION, MarkKind.TERM))
_FROM_RULES = frozenset((MarkKind.CONTACT, MarkKind.ATTRIBUTE))


def label_of(tag: str) -> str:
    """Returns the label for a Denodo tag.

    A tag that is not a valid label is simplified, and a digest is added to keep it unique. A tag that already looks
    like such a result gets a digest too, so that two tags never share a label.
    """
    if LABEL.fullmatch(tag) and not _ENDS_IN_DIGEST.fullmatch(tag):
        return tag
    plain = unicodedata.normalize("NFKD", tag).encode("ascii", "ignore").decode()
    words = "_".join(re.findall(r"[A-Za-z0-9]+", plain))[:38] or "tag"
    return f"{words}--{hashlib.sha256(fold(tag).encode(errors='replace')).hexdigest()[:10]}"


def marks_of_tag(tag: str, rules: Rules) -> Iterator[tuple[Mark, Given]]:
    """Yields its label, its classification and its term, as far as it has them."""
    mapping, cause = rules.tags.get(fold(tag), TagMapping()), f'tag "{tag}"'
    if label := label_of(tag) if mapping.label is True else mapping.label:
        yield Mark(MarkKind.LABEL, fold(label)), Given(label, cause, None if mapping.label is True else "rules")
    for kind, name in ((MarkKind.CLASSIFICATION, mapping.classification), (MarkKind.TERM, mapping.term)):
        if name:
            yield Mark(kind, name), Given(name, cause)


class Marker:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        is_given: dict[Setting, bool] = {"rules": rules.has_file, "environment": rules.environment is not None}
        self._no_marks = Marks({}, unset=frozenset(setting for setting in is_given if not is_given[setting]))
        self.problems: dict[tuple[str, str], None] = {}
        """Each problem's code and message. A problem is listed once, however many assets it affects."""

    def marks(self, subject: Subject, *, tagged: bool = False) -> Marks:
        """Tags give marks only if `tagged` is set. A process matches rules by its view's tags, but has none itself."""
        given: dict[Mark, Given] = {}
        if (environment := self._rules.environment) and environment != _NO_ENVIRONMENT:
            given[Mark(MarkKind.LABEL, fold(environment))] = Given(environment, "bridge.environment", "environment")
        undecided = _FROM_TAGS if tagged and not subject.tags_complete else frozenset[MarkKind]()
        if subject.folder is UNKNOWN and self._rules.rules:  # Any rule's value may be made from the folder.
            undecided |= _FROM_RULES
        for tag in subject.tags if tagged else ():
            given |= marks_of_tag(tag, self._rules)
        for rule in self._rules.rules:
            captures = rule.match.captures(subject)
            if captures is UNKNOWN:
                undecided |= _FROM_RULES
            elif captures is not None:
                given |= self._from_rule(rule, captures)
        return Marks(given, undecided, self._no_marks.unset) if given or undecided else self._no_marks

    def _from_rule(self, rule: Rule, captures: dict[str, str]) -> Iterator[tuple[Mark, Given]]:
        for name, template in rule.attributes.items():
            is_link = name in rule.links
            text = self._render(rule, template, captures, **({"escape": quote} if is_link else {}))
            if text and is_link and not text.startswith(("https://", "http://")):
                self._report("rule_value_invalid", f'The {rule.title} gives "{text}" for {name}, which is no link.')
            elif text:
                yield Mark(MarkKind.ATTRIBUTE, name), Given(text, rule.title)
        for role, template in rule.contacts:
            # One cell of a lookup table may hold several contacts.
            for text in filter(None, re.split(r"[\s,;]+", self._render(rule, template, captures))):
                if OBJECT_ID.fullmatch(text):
                    yield Mark(MarkKind.CONTACT, f"{role}:{text.lower()}"), Given(text.lower(), rule.title)
                else:
                    message = f'The {rule.title} gives the contact "{text}", which is no Entra object id.'
                    self._report("rule_value_invalid", message)

    def _render(self, rule: Rule, template: str, captures: dict[str, str], **options: Any) -> str:
        try:
            text = render(template, captures, self._rules.lookups, **options)
            # The operator wrote the link to publish it, but a lookup's cell can complete a credential in it.
            return redact_uris(text) if holds_credential(text) else text
        except NoValue as error:
            if error.missing:
                table, key = error.missing
                self._report("lookup_missing", f'The lookup "{table}" has no row "{key}", for the {rule.title}.')
            return ""

    def _report(self, code: str, message: str) -> None:
        self.problems[code, message] = None
