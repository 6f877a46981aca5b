"""Keeps a contact as a custom attribute in a catalog that has no contacts, so that a later snapshot has it again.

The attribute `contact_1a2b3c4d` reads `Owner: <id> (<info>)`. A contact that the rules gave starts with `ruleContact_`.
"""

import re
from typing import NamedTuple

from bridge.model.curation import Contact, Mark, MarkKind, MarkValue
from bridge.model.estate import fold
from bridge.planning.claims import claim_for

_NAME = re.compile(r"(contact|ruleContact)_[0-9a-f]{8}")
_VALUE = re.compile(r"([^:]+): (\S+)(?: \((.*)\))?", re.DOTALL)


class ConvertedContact(NamedTuple):
    mark: Mark
    contact: Contact
    is_from_rules: bool


def as_custom_attribute(mark: Mark, contact: Contact, *, is_from_rules: bool) -> tuple[Mark, str]:
    name = f"{'ruleContact' if is_from_rules else 'contact'}_{claim_for(mark.key)}"
    return Mark(MarkKind.CUSTOM, name), f"{mark.role}: {contact.id}" + (f" ({contact.info})" if contact.info else "")


def contact_in(mark: Mark, value: MarkValue) -> ConvertedContact | None:
    name = _NAME.fullmatch(mark.key) if mark.kind is MarkKind.CUSTOM else None
    if not (name and (parts := _VALUE.fullmatch(str(value)))):
        return None
    role, id_, info = parts.groups()
    return ConvertedContact(Mark(MarkKind.CONTACT, f"{role}:{fold(id_)}"), Contact(id_, info), name[1] == "ruleContact")
