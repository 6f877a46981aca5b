"""Reads CREATE GLOBAL_SECURITY_POLICY. Its conditions and parameters are not parsed."""

from dataclasses import replace

from bridge.model.estate import Policy, TagTest, fold
from bridge.sources.vql.tokens import Cursor, Unreadable, is_literal
from bridge.sources.vql.views import read_description


def read_new_policy(cursor: Cursor, name: str) -> Policy:
    if not (cursor.copy().seek("ELEMENTS") and cursor.copy().seek("RESTRICTION")):
        raise Unreadable("it lacks its ELEMENTS or its RESTRICTION")
    return read_policy(cursor, Policy(name, None, is_enabled=True, audience="all", restriction="custom"))


def read_policy(cursor: Cursor, policy: Policy) -> Policy:
    """Applies the statement's clauses to `policy`."""
    while cursor:
        if cursor.take("DESCRIPTION"):
            policy = replace(policy, description=read_description(cursor))
        elif cursor.take("ENABLED"):
            cursor.take("=")
            policy = replace(policy, is_enabled=cursor.take("TRUE"))
        elif cursor.take("AUDIENCE"):
            policy = _with_audience(policy, cursor.group())
        elif cursor.take("ELEMENTS"):
            policy = _with_elements(policy, cursor.group())
        elif cursor.take("RESTRICTION"):
            policy = _with_restriction(policy, cursor.group())
        else:
            cursor.skip()
    return policy


def _with_audience(policy: Policy, cursor: Cursor) -> Policy:
    """`audience` names roles. It leaves users and session attributes out, because the catalog has many readers."""
    text, words = _text_of(cursor), []
    while cursor and cursor.peek() != "(" and not is_literal(cursor.peek()):
        words.append(cursor.skip()[0].lower().replace("_", " "))
    is_list = cursor.peek() == "(" and words[-1:] in (["roles"], ["users"])
    names = [item.label() for item in cursor.items()] if is_list else []
    audience = " ".join(words) + (f": {', '.join(names)}" if names and "roles" in words else "")
    return replace(policy, audience=audience, audience_names=tuple(sorted(map(fold, names))), audience_text=text)


def _text_of(cursor: Cursor) -> str:
    return " ".join(token if is_literal(token) else token.lower() for token in cursor.copy().rest())


def _with_elements(policy: Policy, cursor: Cursor) -> Policy:
    policy = replace(policy, databases=(), view_test=None, column_test=None)
    while cursor:
        if cursor.take("VIEW_DATABASES"):
            policy = replace(policy, databases=_folded_names(cursor))
        elif cursor.take("VIEWS"):
            policy = replace(policy, view_test=_tagged(cursor))
        elif cursor.take("COLUMNS"):
            policy = replace(policy, column_test=_tagged(cursor))
        elif not cursor.take("ALL", "VIEWS"):
            raise Unreadable("it chooses its elements in a way that the bridge does not know")
    return policy


def _tagged(cursor: Cursor) -> TagTest:
    if cursor.take("NOT", "TAGGED"):
        cursor.take("ANY")
        return TagTest("none", _folded_names(cursor))
    cursor.expect("TAGGED")
    return _quantified(cursor)


def _quantified(cursor: Cursor) -> TagTest:
    if cursor.take("ALL"):
        return TagTest("all", _folded_names(cursor))
    cursor.expect("ANY")
    return TagTest("any", _folded_names(cursor))


def _with_restriction(policy: Policy, cursor: Cursor) -> Policy:
    kind = {"DENY": "deny", "FILTER": "filter"}.get(cursor.peek().upper(), "custom")
    text, columns = _text_of(cursor), None
    while cursor and kind != "custom" and not columns:
        if cursor.take("MASKING"):
            kind = "mask"
        elif cursor.peek().upper() in ("ANY", "ALL") and cursor.peek(1) == "(":
            columns = _quantified(cursor)
        else:
            cursor.skip()
    return replace(policy, restriction=kind, restricted_columns=columns, restriction_text=text)


def _folded_names(cursor: Cursor) -> tuple[str, ...]:
    return tuple(sorted({fold(item.label()) for item in cursor.items()}))
