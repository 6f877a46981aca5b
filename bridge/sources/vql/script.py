"""Runs an export's statements as Denodo would, and records what they define."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from bridge.model.estate import UNKNOWN, DataSourceRef, ViewRef, fold
from bridge.sources.vql import other_elements, views
from bridge.sources.vql.associations import read_association
from bridge.sources.vql.bodies import read_body
from bridge.sources.vql.conflicts import content_of
from bridge.sources.vql.connections import StatementOptions, file_system_of, read_datasource, read_wrapper
from bridge.sources.vql.definitions import (
    Creation,
    Definitions,
    Place,
    Problem,
    ViewDefinition,
    Wrapper,
    Written,
    source_key,
)
from bridge.sources.vql.folders import read_folder_statement
from bridge.sources.vql.modifiers import note_modifier
from bridge.sources.vql.procedures import without_procedure_bodies
from bridge.sources.vql.queries import Pairing, digest, lacks_from
from bridge.sources.vql.statements import CUT_OFF, Statement, split
from bridge.sources.vql.tags import drop_policies_naming, note_tags, read_tag
from bridge.sources.vql.tokens import COMMENT, LITERAL, PLACEHOLDER, Cursor, Unreadable, cause_of, is_literal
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
_IGNORED_VERBS = (
    "BEGIN CALL CHOWNS COMMIT DELETE DEPLOY DESC DESCRIBE DISABLE ENABLE ENTER EXIT EXPORT GRANT HELP INSERT "
    "LIST MERGE METADATA QUERY REDEPLOY REFRESH REVOKE ROLLBACK SELECT SET SHOW START TRUNCATE UNDEPLOY UPDATE UPSERT "
    "VCS WEBCONTAINER WITH"
)
_UNNAMED = "a statement"
_VERSION = re.compile(r"^# Generated with Denodo Platform (\d{1,3})", re.MULTILINE)
_ENTERED, _EXITED = (re.compile(f"{verb} SINGLE USER MODE;") for verb in ("ENTER", "EXIT"))
_VERSION_CONTROL_FILE = re.compile(r"(^|/)databases/[^/]+/")
_SELECT_INTO = re.compile(r"\bINTO\b", re.IGNORECASE)
_AS_SELECT = re.compile(r"\bAS\s+SELECT\b", re.IGNORECASE)
_LITERAL_OR_COMMENT = re.compile(rf"{LITERAL}|'.*|{COMMENT}", re.DOTALL)
_FORMATTED = re.compile(r"'formatted'\s*=\s*'yes'", re.IGNORECASE)


class CurrentDatabase(NamedTuple):
    name: str
    is_assumed: bool
    """Whether the name is a guess, because no CONNECT DATABASE has given one."""


class Script:
    """Runs the statements of one file. It starts in `database`, and `assumed` says that this is a guess."""

    def __init__(
        self, definitions: Definitions, file: str, properties: Mapping[str, str], database: str, *, assumed: bool
    ) -> None:
        self._definitions, self._properties = definitions, properties
        self._initial_database = self.database = CurrentDatabase(database, assumed)
        self._knows_database = True
        """False after an unreadable CONNECT. Statements are then skipped, as their database is not known."""
        self._place = Place(file, 0)
        self._unions: Pairing = "unknown"
        self._is_unterminated = False
        self._element = ""
        """What the current statement defines, in words for a message."""
        self._on_parse_error: Callable[[], None] = _do_nothing
        """Marks what becomes uncertain if the current statement is unreadable. It narrows as more is understood."""

    def run(self, text: str, check_stop: Callable[[], None]) -> None:
        # An export drops each folder and tag before creating it. That DROP must not reach into other files.
        self._definitions.folders.clear()
        self._definitions.tagged.clear()
        version, is_generated = _VERSION.search(text, 0, 2000), bool(_ENTERED.search(text, 0, 2000))
        for statement, words in without_procedure_bodies(self._statements(text)):
            check_stop()
            self._unions = self._plain_unions(statement.text, version and int(version[1]), is_generated=is_generated)
            self._place = self._place._replace(line=statement.line)
            self._element, self._is_unterminated = _UNNAMED, statement.is_unterminated
            self._on_parse_error = self._doubt_current_database
            try:
                self._apply(statement, words)
            except (Unreadable, RecursionError) as error:
                self._record_problem(statement, cause_of(error))

        for database, folders in self._definitions.folders.items():
            self._definitions.all_folders.setdefault(database, set()).update(folders)
        if is_generated and not _EXITED.search(text) and None not in self._definitions.uncertain_databases:
            self._doubt_all_databases()
            cause = "the file stops before its EXIT SINGLE USER MODE"
            problem = Problem(self._place, None, "the end of the export", cause, digest([cause]))
            self._definitions.problems.append(problem)

    def _plain_unions(self, statement: str, version: int | None, *, is_generated: bool) -> Pairing:
        """How a plain UNION pairs its columns. Before Denodo 8, it did so by name."""
        if version:
            return "name" if version < 8 else "position"
        if _FORMATTED.search(statement):
            return "unknown"
        # Denodo 8 and later write SQL UNION or EXTENDED UNION, except where they keep a user's own text.
        # So a plain UNION in generated text comes from an earlier version.
        return "name" if is_generated or _VERSION_CONTROL_FILE.search(self._place.file) else "unknown"

    def _statements(self, text: str) -> Iterator[Statement]:
        for statement in split(text):
            if statement.is_unterminated:
                self._definitions.unterminated.append(self._place._replace(line=statement.line))
            if self._definitions.written is not None:
                values = tuple(self._properties.get(name[2:-1]) for name in re.findall(PLACEHOLDER, statement.text))
                place = self._place._replace(line=statement.line)
                self._definitions.written.append(Written(fold(self.database.name), statement.text, values, place))
            yield statement

    def _refuse_if_cut_off(self, *, lacks_its_end: bool) -> None:
        """People may leave the last semicolon out, so that alone does not show that a statement is cut off."""
        if self._is_unterminated and lacks_its_end:
            raise Unreadable(CUT_OFF)

    def _record_problem(self, statement: Statement, cause: str) -> None:
        self._on_parse_error()
        if statement.is_unterminated:
            self._doubt_all_databases()  # The rest of the file may be missing.
        # The statement may have created a dropped element again, so no earlier CASCADE can be trusted.
        self._definitions.cascaded.clear()
        is_in_one_database = self._knows_database and None not in self._definitions.uncertain_databases
        database = self.database.name if is_in_one_database else None
        problem = Problem(self._place, database, self._element, cause, digest(statement.text.split()))
        self._definitions.problems.append(problem)

    def _doubt_current_database(self) -> None:
        self._definitions.uncertain_databases.add(fold(self.database.name))

    def _doubt_all_databases(self) -> None:
        self._definitions.uncertain_databases.add(None)

    def _apply(self, statement: Statement, words: list[str]) -> None:
        text, verb = statement.text, words[0]
        noun = words[3:] if words[1:3] == ["OR", "REPLACE"] else words[1:]
        view_words = next((key for key in _VIEW_KINDS if tuple(noun[: len(key)]) == key), None)
        if verb == "CREATE" and view_words and self._knows_database:
            self._forget_view(text, view_words)
        if statement.damage:
            self._on_parse_error = self._doubt_all_databases
            if verb == "CONNECT":
                self._knows_database = False
            raise Unreadable(statement.damage)
        if verb in ("GRANT", "REVOKE") or noun[:1] in (["ROLE"], ["USER"], ["DATABASE"]):
            self._apply_grants(text, verb, noun[0] if noun else "")
        if verb == "CONNECT":
            self._apply_connect(text)
        elif verb == "CLOSE":
            self.database, self._knows_database = self._initial_database, True
        elif verb == "SELECT" and _SELECT_INTO.search(text) and self._knows_database:
            self._apply_select_into(Cursor.over(text))
        elif verb == "CHOWN":
            note_modifier(text, self.database.name, self._definitions)
        elif verb in _IGNORED_VERBS.split():
            return
        elif verb not in ("CREATE", "ALTER", "DROP") or not noun:
            self._on_parse_error = self._doubt_all_databases
            raise Unreadable("it does not start with a VQL keyword")
        elif view_words or noun[0] in _NOUNS:
            if self._knows_database or noun[0] == "DATABASE":
                self._apply_definition(text, verb, view_words or (noun[0],))
        elif (keyword := other_elements.keyword_of(noun)) and self._knows_database:
            self._element = f"{verb} {keyword}"
            # No view can hide in such a statement.
            self._on_parse_error = lambda: self._definitions.unread_nouns.add(other_elements.NOUNS[keyword])
            other_elements.apply_statement(text, verb, keyword, self.database.name, self._place, self._definitions)
        elif noun[0] == "FOLDER" and self._knows_database:
            self._element = f"{verb} FOLDER"
            read_folder_statement(text, verb, self.database.name, self._place, self._definitions)
        elif verb == "CREATE" and _is_like_a_view(noun, text):
            raise Unreadable("it creates a kind of view that the bridge does not know")
        else:
            self._refuse_if_cut_off(
                lacks_its_end=len(noun) < 2 or noun[0] in ("OR", *(kind[0] for kind in _VIEW_KINDS))
            )

    def _apply_grants(self, text: str, verb: str, noun: str) -> None:
        grants = self._definitions.grants
        try:
            if verb in ("GRANT", "REVOKE"):
                raise Unreadable("in VQL a grant is a clause of ALTER ROLE, ALTER USER or ALTER DATABASE")
            if verb in ("CREATE", "ALTER") and noun == "DATABASE":
                grants.apply_to_database(Cursor.over(text))
            elif verb in ("CREATE", "ALTER", "DROP") and noun != "DATABASE":
                grants.apply_to_holder(Cursor.over(text), verb, noun)
        except Unreadable as error:
            problem = Problem(self._place, None, "a grant", str(error), digest(text.split()))
            self._definitions.grant_problems.append(problem)

    def _forget_view(self, text: str, view_words: tuple[str, ...]) -> None:
        """Removes the view that a CREATE replaces, so that a damaged definition cannot leave an outdated one."""
        with suppress(Unreadable):
            head = Cursor.over_head(text)
            head.seek(*view_words)
            ref = self._read_element_name(head, "view")
            self._definitions.views.pop(ref.folded, None)
            self._definitions.note_creation("view", ref.folded, Creation(ref, self._place))

    def _apply_connect(self, text: str) -> None:
        self._knows_database = False
        self._on_parse_error = self._doubt_all_databases
        cursor = Cursor.over(text)
        if cursor.seek("DATABASE"):
            self.database = CurrentDatabase(cursor.name(), is_assumed=False)
        self._knows_database = True

    def _apply_definition(self, text: str, verb: str, noun: tuple[str, ...]) -> None:
        """Applies a CREATE, ALTER or DROP. `noun` holds the words for the element's type, such as INTERFACE VIEW."""
        if self._element == _UNNAMED:
            self._element = f"{verb} {' '.join(noun)}"
        cursor = Cursor.over(text)
        cursor.seek(*noun)
        cursor.take("IF", "EXISTS")
        if noun in _VIEW_KINDS:
            self._apply_view(cursor, verb, _VIEW_KINDS[noun])
        else:
            self._apply_other(cursor, verb, noun[0])

    def _read_element_name(self, cursor: Cursor, noun: str) -> ViewRef:
        """Reads the element's name. From here on, a parse error affects only that element's database."""
        ref = self._definitions.named(views.read_ref(cursor, self.database.name))
        self._element = f'the {noun} "{ref.name[:200]}"'
        self._on_parse_error = lambda: self._definitions.uncertain_databases.add(fold(ref.database))
        return ref

    def _create(self, noun: str, ref: ViewRef, key: ViewRef | DataSourceRef, element: object) -> None:
        self._definitions.elements(noun)[key] = element
        self._definitions.note_creation(noun, key, Creation(ref, self._place, content_of(element)))

    def _note_definition_in(self, database: str) -> None:
        self._definitions.note_database(database)
        if self.database.is_assumed and self.database.name == database:
            self._definitions.assumed.setdefault(fold(database), self._place)

    def _apply_view(self, cursor: Cursor, verb: str, kind: str) -> None:
        ref, known_views = self._read_element_name(cursor, "view"), self._definitions.views
        view = known_views.pop(ref.folded, None)  # The view is put back once the statement has been understood.
        if verb == "DROP":
            self._definitions.assignments.pop(ref.folded, None)
            self._definitions.note_drop("view", ref.folded, self._place, cascades=bool(view) and cursor.take("CASCADE"))
            return
        if verb == "CREATE":
            self._note_definition_in(ref.database)
            view = ViewDefinition(ref, kind, self._place, self._unions)
            implementation = views.read_header(cursor, view)
        elif view is None:
            return
        elif (cursor.peek(2) and cursor.take("RENAME", "TO")) or cursor.take("RENAME"):
            view.ref, implementation = self._definitions.named(view.ref._replace(name=cursor.name())), None
            if view.ref.folded in known_views:
                self._definitions.note_spelling("view", view.ref)
            self._definitions.note_rename("view", ref.folded, view.ref.folded)
            self._definitions.renamed[ref.folded] = view.ref.folded
            self._definitions.assignments[view.ref.folded] = self._definitions.assignments.pop(ref.folded, set())
        else:
            implementation = views.read_options(cursor, view)
        known_views[view.ref.folded] = view
        view.wrapper = view.wrapper and self._definitions.named(view.wrapper)
        # The view is now known to exist, so an unreadable body hides no element.
        self._on_parse_error = _do_nothing
        note_tags(view, self._definitions)
        if verb == "CREATE" or implementation or cursor.sees("AS") or view.load_query:
            read_body(cursor, implementation, view)
            if (
                self._is_unterminated
                and view.query
                and view.query is not UNKNOWN
                and not view.parameters
                and lacks_from(view.query)
            ):
                view.query, view.inputs, view.digest = UNKNOWN, (), ""
                raise Unreadable(CUT_OFF)
        if verb == "CREATE":
            self._create("view", ref, ref.folded, view)

    def _apply_select_into(self, cursor: Cursor) -> None:
        """Applies SELECT ... INTO as the CREATE MATERIALIZED TABLE that it amounts to."""
        head: list[str] = []
        while cursor and not cursor.take("INTO"):
            head += cursor.skip()
        if cursor:
            name = [cursor.skip()[0], *(cursor.skip() + cursor.skip() if cursor.sees(".") else ())]
            self._apply_view(Cursor.over(" ".join([*name, "AS", *head, *cursor.rest()])), "CREATE", "materialized")

    def _apply_other(self, cursor: Cursor, verb: str, noun: str) -> None:
        if noun == "DATABASE":
            self._apply_database(cursor, verb)
        elif noun in ("DATASOURCE", "WRAPPER"):
            self._apply_datasource_or_wrapper(cursor, verb, noun)
        elif noun == "ASSOCIATION":
            self._apply_association(cursor, verb)
        elif noun == "TYPE":
            self._apply_type(cursor, verb)
        else:
            self._on_parse_error = self._doubt_all_databases
            cascades = verb == "DROP" and cursor.copy().seek("CASCADE")
            for item in cursor.items() if noun == "TAGS" else [cursor]:
                if cascades:
                    drop_policies_naming(item.copy().name(), self._place, self._definitions)
                read_tag(item, verb, cascades, self.database.name, self._definitions)

    def _apply_database(self, cursor: Cursor, verb: str) -> None:
        name, definitions = cursor.name(), self._definitions
        if verb == "DROP":
            definitions.drop_database(name, self._place)
        elif verb == "CREATE" or (is_literal(cursor.peek()) and fold(name) in definitions.databases):
            description = views.read_description(cursor) if is_literal(cursor.peek()) else None
            definitions.databases[fold(name)] = name, description
            if verb == "CREATE" and self.database.is_assumed:
                self._initial_database = self.database = CurrentDatabase(name, is_assumed=True)

    def _apply_datasource_or_wrapper(self, cursor: Cursor, verb: str, noun: str) -> None:
        kind = cursor.name()
        cursor.take("IF", "EXISTS")
        database, name = self._read_element_name(cursor, "wrapper" if noun == "WRAPPER" else "data source")
        ref = DataSourceRef(database, kind, name)
        key, options = source_key(ref), StatementOptions(cursor.copy(), self._properties)
        cascades = verb == "DROP" and "CASCADE" in options
        if noun == "WRAPPER":
            self._on_parse_error = _do_nothing  # A wrapper is not an asset.
            before = self._definitions.wrappers.pop(key, None)
            if verb == "CREATE":
                wrapper = self._read_wrapper(ref, options, None)
                reads_nothing = wrapper.table is not UNKNOWN and not (
                    wrapper.table[2] or wrapper.sql or wrapper.is_procedure
                )
                self._refuse_if_cut_off(lacks_its_end=kind == "jdbc" and reads_nothing)
                self._create("wrapper", ViewRef(database, name), key, wrapper)
            elif before and verb == "ALTER":
                self._definitions.wrappers[key] = self._read_wrapper(ref, options, before)
            elif verb == "DROP":
                self._definitions.note_drop("wrapper", key, self._place, cascades=bool(before) and cascades)
            return
        source = self._definitions.datasources.pop(key, None)
        if verb == "CREATE":
            self._refuse_if_cut_off(lacks_its_end=kind == "jdbc" and "DATABASEURI" not in options)
            self._note_definition_in(database)
            self._create("data source", ViewRef(database, name), key, read_datasource(ref, options))
            self._definitions.file_systems[key] = file_system_of(options) if kind == "custom" else None
        elif verb == "DROP":
            self._definitions.note_drop("data source", key, self._place, cascades=bool(source) and cascades)
        elif source and verb == "ALTER" and cursor.take("RENAME"):
            ref = ref._replace(name=cursor.name())
            self._definitions.note_rename("data source", key, source_key(ref))
            self._definitions.datasources[source_key(ref)] = replace(source, name=ref.name)
            for other, wrapper in self._definitions.wrappers.items():
                if wrapper.datasource and source_key(wrapper.datasource) == key:
                    self._definitions.wrappers[other] = wrapper._replace(datasource=ref)
        elif source and verb == "ALTER":
            self._definitions.datasources[key] = read_datasource(ref, options, source)

    def _read_wrapper(self, ref: DataSourceRef, options: StatementOptions, before: Wrapper | None) -> Wrapper:
        wrapper = read_wrapper(ref, options, before)
        return wrapper._replace(datasource=wrapper.datasource and self._definitions.named(wrapper.datasource))

    def _apply_association(self, cursor: Cursor, verb: str) -> None:
        ref = self._read_element_name(cursor, "association")
        association = self._definitions.associations.pop(ref.folded, None)
        if verb == "CREATE":
            self._note_definition_in(ref.database)
            self._create("association", ref, ref.folded, read_association(cursor, ref))
        elif verb == "DROP":
            self._definitions.note_drop("association", ref.folded, self._place)
        elif association:
            if cursor.take("RENAME"):
                association = replace(association, name=cursor.name())
                self._definitions.note_rename("association", ref.folded, ref._replace(name=association.name).folded)
            if cursor.take("DESCRIPTION"):
                association = replace(association, description=views.read_description(cursor))
            self._definitions.associations[ref._replace(name=association.name).folded] = association

    def _apply_type(self, cursor: Cursor, verb: str) -> None:
        ref = self._read_element_name(cursor, "type")
        ref = ref._replace(name=str(ref.name))  # A column names its type without a twin's number.
        self._on_parse_error = _do_nothing  # A type is not an asset.
        self._definitions.compounds.pop(ref.folded, None)
        if verb == "DROP":
            self._definitions.note_drop("type", ref.folded, self._place)
        elif verb == "CREATE" and cursor.copy().seek("ARRAY", "OF"):
            cursor.seek("ARRAY", "OF")
            self._create("type", ref, ref.folded, Compound({}, cursor.path()[-1]))
        elif verb == "CREATE" and cursor.seek("REGISTER", "OF"):
            members = {column.name: column.type for column in views.read_columns(cursor)}
            self._create("type", ref, ref.folded, Compound(members, None))


def _do_nothing() -> None:
    pass


def _is_like_a_view(noun: list[str], text: str) -> bool:
    if noun[0] in ("USER", "ROLE") or noun[1:2] == ["TABLE"]:
        return False
    return noun[1:2] == ["VIEW"] or bool(_AS_SELECT.search(_LITERAL_OR_COMMENT.sub(" ", text[:2000])))
