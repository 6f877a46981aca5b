"""Goes through statements as Denodo would, keeping what they define."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from bridge.model.estate import DataSourceRef, ViewRef, fold
from bridge.sources.vql import views
from bridge.sources.vql.associations import read_association
from bridge.sources.vql.bodies import read_body
from bridge.sources.vql.connections import Options, read_datasource, read_wrapper
from bridge.sources.vql.definitions import Cascaded, Definitions, Place, Problem, ViewDefinition, source_key
from bridge.sources.vql.folders import read_folder_statement
from bridge.sources.vql.queries import digest
from bridge.sources.vql.statements import Statement, split
from bridge.sources.vql.tags import note_tags, read_tag
from bridge.sources.vql.tokens import COMMENT, LITERAL, Cursor, Unreadable, cause_of, first_words, is_literal
from bridge.sources.vql.types import Compound

_VIEW_KINDS = {
    ("TABLE",): "base",
    ("VIEW",): "derived",
    ("INTERFACE", "VIEW"): "interface",
    ("MATERIALIZED", "TABLE"): "materialized",
    ("SUMMARY", "VIEW"): "summary",
    ("METRIC", "VIEW"): "metric",
}
_NOUNS = ("DATABASE", "DATASOURCE", "WRAPPER", "TYPE", "ASSOCIATION", "TAG", "TAGS")
_IDLE_VERBS = (
    "BEGIN CALL CHOWN CHOWNS COMMIT DELETE DEPLOY DESC DESCRIBE DISABLE ENABLE ENTER EXIT EXPORT GRANT HELP INSERT "
    "LIST MERGE QUERY REDEPLOY REFRESH REVOKE ROLLBACK SELECT SET SHOW START TRUNCATE UNDEPLOY UPDATE UPSERT VCS "
    "WEBCONTAINER WITH"
)
_UNNAMED = "a statement"
_VERSION = re.compile(r"^# Generated with Denodo Platform (\d{1,3})", re.MULTILINE)
_ENTERED, _EXITED = (re.compile(f"{verb} SINGLE USER MODE;") for verb in ("ENTER", "EXIT"))
_SELECT_INTO = re.compile(r"\bINTO\b", re.IGNORECASE)
_AS_SELECT = re.compile(r"\bAS\s+SELECT\b", re.IGNORECASE)
_NO_CODE = re.compile(rf"{LITERAL}|'.*|{COMMENT}", re.DOTALL)
_FORMATTED = re.compile(r"'formatted'\s*=\s*'yes'", re.IGNORECASE)


class Script:
    """One file. `database` is where it starts, and `assumed` says that this is a guess."""

    def __init__(
        self, definitions: Definitions, file: str, properties: Mapping[str, str], database: str, *, assumed: bool
    ) -> None:
        self._all, self._properties = definitions, properties
        self._start = self.database = database, assumed
        self._connected = True
        self._place = Place(file, 0)
        self._unions_by_name = False
        self._element = ""
        self._harm: Callable[[], object] = bool
        """What to do if the statement in hand turns out to be unreadable."""

    def run(self, text: str, check_stop: Callable[[], None]) -> None:
        self._all.folders.clear()
        version, is_generated = _VERSION.search(text, 0, 2000), bool(_ENTERED.search(text, 0, 2000))
        for statement, words in _outside_procedures(split(text)):
            check_stop()
            # Not every export names its version. From 8 on, one says SQL or EXTENDED, unless it keeps a user's text.
            self._unions_by_name = (
                int(version[1]) < 8 if version else is_generated and not _FORMATTED.search(statement.text)
            )
            self._place, self._element, self._harm = (
                self._place._replace(line=statement.line),
                _UNNAMED,
                self._doubt,
            )
            try:
                self._apply(statement, words)
            except (Unreadable, RecursionError) as error:
                self._harm()
                self._all.cascaded = Cascaded()  # It may have made a dropped element again.
                cause = cause_of(error)
                database = self.database[0] if self._connected and None not in self._all.doubted else None
                self._all.problems.append(
                    Problem(self._place, database, self._element, cause, digest(statement.text.split()))
                )

        if is_generated and not _EXITED.search(text) and None not in self._all.doubted:
            self._all.doubted.add(None)
            cause = "the file stops before its EXIT SINGLE USER MODE"
            self._all.problems.append(Problem(self._place, None, "the end of the export", cause, digest([cause])))

    def _doubt(self) -> None:
        self._all.doubted.add(fold(self.database[0]))

    def _apply(self, statement: Statement, words: list[str]) -> None:
        text = statement.text
        verb, noun = words[0], words[3:] if words[1:3] == ["OR", "REPLACE"] else words[1:]
        kind = next((key for key in _VIEW_KINDS if tuple(noun[: len(key)]) == key), None)
        if verb == "CREATE" and kind and self._connected:
            # First of all, so that a damaged definition does not leave an outdated one standing.
            with suppress(Unreadable):
                (head := Cursor.over_head(text)).seek(*kind)
                self._all.views.pop(self._ref(head, "view").folded, None)
        if statement.damage:
            self._harm = lambda: self._all.doubted.add(None)
            self._connected &= verb != "CONNECT"
            raise Unreadable(statement.damage)
        if verb == "CONNECT":
            self._connected, self._harm = False, lambda: self._all.doubted.add(None)
            if (cursor := Cursor.over(text)).seek("DATABASE"):
                self.database = cursor.name(), False
            self._connected = True
        elif verb == "CLOSE":
            self.database, self._connected = self._start, True
        elif verb == "SELECT" and _SELECT_INTO.search(text) and self._connected:
            self._select_into(Cursor.over(text))
        elif verb in _IDLE_VERBS.split():
            return
        elif verb not in ("CREATE", "ALTER", "DROP") or not noun:
            self._harm = lambda: self._all.doubted.add(None)
            raise Unreadable("it starts with no word that VQL has")
        elif kind or noun[0] in _NOUNS:
            if self._connected or noun[0] == "DATABASE":
                if self._element == _UNNAMED:
                    self._element = f"{verb} {' '.join(kind or noun[:1])}"
                cursor = Cursor.over(text)
                cursor.seek(*(kind or noun[:1]))
                cursor.take("IF", "EXISTS")
                if kind:
                    self._view(cursor, verb, _VIEW_KINDS[kind])
                else:
                    self._other(cursor, verb, noun[0])
        elif noun[0] == "FOLDER" and self._connected:
            self._element = f"{verb} FOLDER"
            read_folder_statement(text, verb, self.database[0], self._all)
        elif verb == "CREATE" and _is_like_a_view(noun, text):
            raise Unreadable("it creates a kind of view that the bridge does not know")

    def _ref(self, cursor: Cursor, noun: str) -> ViewRef:
        ref = views.read_ref(cursor, self.database[0])
        self._element = f'the {noun} "{ref.name[:200]}"'
        self._harm = lambda: self._all.doubted.add(fold(ref.database))
        return ref

    def _defines_in(self, database: str) -> None:
        self._all.note_database(database)
        if self.database == (database, True):
            self._all.assumed.setdefault(fold(database), self._place)

    def _view(self, cursor: Cursor, verb: str, kind: str) -> None:
        ref, known = self._ref(cursor, "view"), self._all.views
        view = known.pop(ref.folded, None)  # Until the statement has been understood.
        if verb == "DROP":
            self._all.assignments.pop(ref.folded, None)
            if view and cursor.take("CASCADE"):
                self._all.cascaded.views.add(ref.folded)
            return
        if verb == "CREATE":
            self._defines_in(ref.database)
            view = ViewDefinition(ref, kind, self._place, self._unions_by_name)
            implementation = views.read_header(cursor, view)
        elif view is None:
            return
        elif (cursor.peek(2) and cursor.take("RENAME", "TO")) or cursor.take("RENAME"):
            view.ref, implementation = view.ref._replace(name=cursor.name()), None
            self._all.renamed[ref.folded] = view.ref.folded
            self._all.assignments[view.ref.folded] = self._all.assignments.pop(ref.folded, set())
        else:
            implementation = views.read_options(cursor, view)
        known[view.ref.folded], self._harm = view, bool
        note_tags(view, self._all)
        if verb == "CREATE" or implementation or cursor.sees("AS"):
            read_body(cursor, implementation, view)

    def _select_into(self, cursor: Cursor) -> None:
        head: list[str] = []
        while cursor and not cursor.take("INTO"):
            head += cursor.skip()
        if cursor:
            name = [cursor.skip()[0], *(cursor.skip() + cursor.skip() if cursor.sees(".") else ())]
            self._view(Cursor.over(" ".join([*name, "AS", *head, *cursor.rest()])), "CREATE", "materialized")

    def _other(self, cursor: Cursor, verb: str, noun: str) -> None:
        if noun == "DATABASE":
            self._database(cursor, verb)
        elif noun in ("DATASOURCE", "WRAPPER"):
            self._connection(cursor, verb, noun)
        elif noun == "ASSOCIATION":
            self._association(cursor, verb)
        elif noun == "TYPE":
            self._type(cursor, verb)
        else:
            self._harm = lambda: self._all.doubted.add(None)
            cascades = verb == "DROP" and cursor.copy().seek("CASCADE")
            for item in cursor.items() if noun == "TAGS" else [cursor]:
                read_tag(item, cascades, self.database[0], self._all)

    def _database(self, cursor: Cursor, verb: str) -> None:
        name, everything = cursor.name(), self._all
        if verb == "DROP":
            everything.drop_database(name)
        elif verb == "CREATE" or (is_literal(cursor.peek()) and fold(name) in everything.databases):
            everything.databases[fold(name)] = (
                name,
                views.read_description(cursor) if is_literal(cursor.peek()) else None,
            )
            if verb == "CREATE" and self.database[1]:
                self._start = self.database = name, True

    def _connection(self, cursor: Cursor, verb: str, noun: str) -> None:
        kind = cursor.name()
        cursor.take("IF", "EXISTS")
        database, name = self._ref(cursor, "wrapper" if noun == "WRAPPER" else "data source")
        ref = DataSourceRef(database, kind, name)
        key, options = source_key(ref), Options(cursor.copy(), self._properties)
        cascades = verb == "DROP" and "CASCADE" in options
        if noun == "WRAPPER":
            self._harm = bool
            before = self._all.wrappers.pop(key, None)
            if verb == "CREATE" or (before and verb == "ALTER"):
                self._all.wrappers[key] = read_wrapper(ref, options, before if verb == "ALTER" else None)
            elif before and cascades:
                self._all.cascaded.wrappers.add(key)
            return
        source = self._all.datasources.pop(key, None)
        if verb == "CREATE":
            self._defines_in(database)
            self._all.datasources[key] = read_datasource(ref, options)
        elif source and cascades:
            self._all.cascaded.datasources.add(key)
        elif source and verb == "ALTER" and cursor.take("RENAME"):
            ref = ref._replace(name=cursor.name())
            self._all.datasources[source_key(ref)] = replace(source, name=ref.name)
            for other, wrapper in self._all.wrappers.items():
                if wrapper.datasource and source_key(wrapper.datasource) == key:
                    self._all.wrappers[other] = wrapper._replace(datasource=ref)
        elif source and verb == "ALTER":
            self._all.datasources[key] = read_datasource(ref, options, source)

    def _association(self, cursor: Cursor, verb: str) -> None:
        ref = self._ref(cursor, "association")
        association = self._all.associations.pop(ref.folded, None)
        if verb == "CREATE":
            self._defines_in(ref.database)
            self._all.associations[ref.folded] = read_association(cursor, ref)
        elif association and verb == "ALTER":
            if cursor.take("RENAME"):
                association = replace(association, name=cursor.name())
            if cursor.take("DESCRIPTION"):
                association = replace(association, description=views.read_description(cursor))
            self._all.associations[ref._replace(name=association.name).folded] = association

    def _type(self, cursor: Cursor, verb: str) -> None:
        database, name = self._ref(cursor, "type").folded
        self._harm = bool
        self._all.compounds.pop((database, name), None)
        if verb == "CREATE" and cursor.copy().seek("ARRAY", "OF"):
            cursor.seek("ARRAY", "OF")
            self._all.compounds[database, name] = Compound({}, cursor.path()[-1])
        elif verb == "CREATE" and cursor.seek("REGISTER", "OF"):
            members = {column.name: column.type for column in views.read_columns(cursor)}
            self._all.compounds[database, name] = Compound(members, None)


def _is_like_a_view(noun: list[str], text: str) -> bool:
    if noun[0] in ("USER", "ROLE") or noun[1:2] == ["TABLE"]:
        return False
    return noun[1:2] == ["VIEW"] or bool(_AS_SELECT.search(_NO_CODE.sub(" ", text[:2000])))


def _outside_procedures(statements: Iterator[Statement]) -> Iterator[tuple[Statement, list[str]]]:
    """Each with its first words. The body of a VQL procedure has semicolons of its own."""
    inside = False
    for statement in statements:
        words = first_words(statement.text) or [""]
        if words[0] == "CREATE":
            inside = "PROCEDURE" in words[2:5] and "VQL" in words[1:4]
        elif words[0] == "CONNECT":
            inside = False
        if not inside or statement.damage:
            yield statement, words
        elif words[0] == "END" and words[1:2] not in (["IF"], ["LOOP"], ["CASE"], ["WHILE"]):
            inside = False
