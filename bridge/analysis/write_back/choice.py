"""Which classifications and terms the user wants as tags, and what each tag is called."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from bridge.mapping.rules.match import compile_typed_pattern
from bridge.model.curation import MarkKind
from bridge.model.errors import Rejected


class Cause(NamedTuple):
    """A classification or a term that calls for a tag."""

    kind: MarkKind
    name: str

    def __str__(self) -> str:
        return f"{self.kind}:{self.name}"

    @classmethod
    def of_term(cls, name: str) -> "Cause":
        """A catalog shows an assigned term without its glossary."""
        return cls(MarkKind.TERM, name.partition("@")[0])

    @classmethod
    def parse(cls, text: str) -> "Cause":
        kind, _, name = text.partition(":")
        return cls(MarkKind(kind), name)


class Selector(NamedTuple):
    kind: MarkKind
    name: str
    pattern: re.Pattern[str]
    tag: str | None


@dataclass(frozen=True)
class Choice:
    selectors: tuple[Selector, ...]
    descriptions: bool
    includes_policy_tags: bool

    def selector_for(self, cause: Cause) -> Selector | None:
        matching = (each for each in self.selectors if each.kind is cause.kind and each.pattern.fullmatch(cause.name))
        return next(matching, None)


def choose(
    classifications: Iterable[str], terms: Iterable[str], *, descriptions: bool, includes_policy_tags: bool
) -> Choice:
    """Each text is NAME or NAME=TAG. Choosing nothing chooses everything."""
    selectors = (
        *(_selector(MarkKind.CLASSIFICATION, text) for text in classifications),
        *(_selector(MarkKind.TERM, text) for text in terms),
    )
    if not (selectors or descriptions):
        return choose(["*"], ["*"], descriptions=True, includes_policy_tags=includes_policy_tags)
    return Choice(selectors, descriptions, includes_policy_tags)


def _selector(kind: MarkKind, text: str) -> Selector:
    name, has_tag, tag = (part.strip() for part in text.partition("="))
    if not name or (has_tag and not (tag and tag.isprintable())):
        raise Rejected("invalid_request", f'--{kind} "{text[:200]}" must be NAME or NAME=TAG. Nothing was written.')
    name = Cause.of_term(name).name if kind is MarkKind.TERM else name
    return Selector(kind, name, compile_typed_pattern(name), tag or None)


def default_tag(cause: Cause) -> str:
    """MICROSOFT.PERSONAL.EMAIL becomes microsoft_personal_email. A digest keeps C++ and C# apart."""
    name = cause.name.lower()
    digest = [hashlib.sha256(name.encode(errors="replace")).hexdigest()[:6]] if re.search(r"[^\w .-]", name) else []
    return "_".join((*(re.findall(r"\w+", name) or [cause.kind.value]), *digest))
