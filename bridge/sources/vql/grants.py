"""Reads the statements on roles, users and their grants. A password is passed over, and never kept."""

from dataclasses import dataclass, field

from bridge.model.access import Grant, Holder, Restriction, Scope
from bridge.model.redaction import hide_literals
from bridge.sources.vql.queries import digest
from bridge.sources.vql.tokens import Cursor, Unreadable, is_literal, is_word, tokens_of, value_of

_VERBS = ("GRANT", "REVOKE")
_ALL_PRIVILEGES = ("CONNECT", "CREATE", "METADATA", "EXECUTE", "WRITE", "FILE")
_OLD_NAMES = {"READ": "EXECUTE"}


@dataclass
class Grants:
    """What an export's statements have granted so far."""

    by_holder: dict[Holder, dict[Scope, Grant]] = field(default_factory=dict)
    roles: dict[Holder, set[str]] = field(default_factory=dict)
    created: set[Holder] = field(default_factory=set)

    def apply_to_holder(self, cursor: Cursor, verb: str, noun: str) -> None:
        """Applies a CREATE, ALTER or DROP of a ROLE or a USER."""
        cursor.seek(noun)
        cursor.take("IF", "EXISTS")
        is_admin = noun == "USER" and _is_admin_keyword(cursor) and cursor.take("ADMIN")
        holder = Holder("role" if noun == "ROLE" else "user", cursor.label())
        if verb == "DROP":
            self._drop(holder)
            return
        # CREATE OR REPLACE adds to the grants that there are, as ALTER does.
        grants = self.by_holder.setdefault(holder, {})
        if verb == "CREATE":
            self.created.add(holder)
            if holder.kind == "user":
                self.roles.setdefault(holder, set()).add("allusers")  # Denodo gives it to every new user.
        if is_admin:
            grants[Scope()] = Grant(frozenset(["ADMIN"]))
        while action := _next_action(cursor):
            if cursor.take("ROLE"):
                self._change_roles(holder, action, cursor)
                continue
            grant = _read_grant(cursor)
            if not cursor.take("ON"):
                if grant.privileges != {"ADMIN"}:
                    raise Unreadable("a grant does not say what it is on")
                self._change(holder, Scope(), action, grant)
            else:
                self._change(holder, _read_scope(cursor), action, grant)

    def apply_to_database(self, cursor: Cursor) -> None:
        """Applies the GRANT and REVOKE clauses of a CREATE or ALTER DATABASE."""
        cursor.seek("DATABASE")
        cursor.take("IF", "EXISTS")
        scope = Scope(cursor.name().lower())
        while action := _next_action(cursor):
            grant = _read_grant(cursor)
            if not (cursor.take("TO") or cursor.take("FROM")):
                raise Unreadable("a grant does not say whom it is for")
            is_role = cursor.take("ROLE")
            cursor.take("USER")
            self._change(Holder("role" if is_role else "user", cursor.label()), scope, action, grant)

    def _drop(self, holder: Holder) -> None:
        # An export drops each role before creating it. That DROP must not remove what an earlier file granted.
        if holder in self.created:
            self.created.remove(holder)
            self.by_holder.pop(holder, None)
            self.roles.pop(holder, None)
            for roles in self.roles.values() if holder.kind == "role" else ():
                roles.discard(holder.name)

    def _change_roles(self, holder: Holder, action: str, cursor: Cursor) -> None:
        names = {cursor.label()}
        while cursor.take(","):
            names.add(cursor.label())
        held = self.roles.get(holder, set())
        self.roles[holder] = held | names if action == "GRANT" else held - names

    def _change(self, holder: Holder, scope: Scope, action: str, grant: Grant) -> None:
        grants = self.by_holder.setdefault(holder, {})
        before = grants.pop(scope, Grant())
        if action == "GRANT":
            columns = before.columns if grant.columns is None else grant.columns
            restrictions = tuple(dict.fromkeys((*before.restrictions, *grant.restrictions)))
            grants[scope] = Grant(before.privileges | grant.privileges, columns, restrictions)
        elif grant.columns is not None or grant.restrictions:
            grants[scope] = before
            raise Unreadable("the bridge does not follow a REVOKE of columns or restrictions")
        elif left := before.privileges - grant.privileges:
            grants[scope] = before._replace(privileges=left) if "EXECUTE" in left else Grant(left)


def _is_admin_keyword(cursor: Cursor) -> bool:
    """Tells `USER ADMIN bob` from the user that is called admin."""
    after = cursor.peek(1)
    return bool(after) and not is_literal(after) and after.upper() not in (*_VERBS, "LDAP", "EXTERNAL", "PASSWORD")


def _read_scope(cursor: Cursor) -> Scope:
    """An element that is not a view has its kind before its name, as in `webservice orders`."""
    kind_length = next((count for count in (0, 1, 2) if cursor.peek(count + 1) == "."), 0)
    kind = [cursor.skip()[0].lower() for _ in range(kind_length)]
    database, *element = (name.lower() for name in cursor.path()[:2])
    return Scope(database, " ".join(element if kind == ["view"] else (*kind, *element)))


def _next_action(cursor: Cursor) -> str | None:
    while cursor:
        if (word := cursor.skip()[0].upper()) in _VERBS:
            return word
    return None


def _read_grant(cursor: Cursor) -> Grant:
    """Reads the privileges and their restrictions, up to the word that introduces their target."""
    privileges: set[str] = set()
    columns, restrictions = None, []
    while cursor and cursor.peek().upper() not in ("ON", "TO", "FROM", *_VERBS):
        if cursor.take("ALL", "PRIVILEGES"):
            privileges.update(_ALL_PRIVILEGES)
        elif cursor.peek() == "(":
            columns = tuple(sorted(item.label().lower() for item in cursor.items()))
        elif cursor.sees("WHEN") or cursor.sees("CUSTOM"):
            restrictions.append(_read_restriction(cursor))
        elif is_word(cursor.peek()):
            word = cursor.skip()[0].upper()
            privileges.add(_OLD_NAMES.get(word, word))
        elif not cursor.take(","):
            raise Unreadable("it grants something that the bridge does not know")
    return Grant(frozenset(privileges), columns, tuple(restrictions))


def _spaced_alike(token: str) -> list[str]:
    """A condition is written as a literal. Its spacing must not count as a change."""
    return tokens_of(value_of(token)) if is_literal(token) else [token]


def _read_restriction(cursor: Cursor) -> Restriction:
    clause, tokens = cursor.copy(), list[str]()
    while cursor and cursor.peek().upper() not in ("ON", ",", *_VERBS):
        tokens += (each for token in cursor.skip() for each in _spaced_alike(token))
    if clause.take("CUSTOM"):
        return Restriction(f"custom policy {clause.label()}", digest(tokens))
    clause.take("WHEN")
    quantifier = "any" if clause.take("ANY") else "all"
    columns = ", ".join(item.label() for item in clause.items()) if clause.peek() == "(" else ""
    clause.expect("THEN")
    condition = hide_literals(clause.literal()).strip()
    if clause.take("MASKING"):
        return Restriction(
            f"masks {columns or 'columns'}" + (f" unless {condition}" if condition else ""), digest(tokens)
        )
    when = f", if a query uses {quantifier} of {columns}" if columns else ""
    return Restriction(f"only rows where {condition}{when}", digest(tokens))
