"""Reads and checks the rules file."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from yaml import Node

from bridge.config.declarations import PolicyKeys
from bridge.config.table import read_table
from bridge.config.values import Values
from bridge.config.yaml_nodes import Document
from bridge.mapping.rules.filters import Filters
from bridge.mapping.rules.match import FIELDS, Match, compile_pattern
from bridge.mapping.rules.propagation import Propagation, Stop
from bridge.mapping.rules.rules import LABEL, OBJECT_ID, Rule, Rules, TagMapping
from bridge.mapping.rules.template import Lookup, heading, references
from bridge.model.estate import VIEW_KINDS, fold
from bridge.model.redaction import holds_credential
from bridge.model.text import suggestion
from metamodel import Kind

_KINDS = (*(kind.noun.replace(" ", "") for kind in Kind if kind is not Kind.SERVER), *VIEW_KINDS)
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_ ]{0,49}")
_NAME_RULE = "must be a letter, then at most 49 letters, digits, spaces or _"
_CONTACTS = {"owners": "Owner", "experts": "Expert"}
_ATTRIBUTES = ("attributes", "stakeholders", "links")


def read_rules(values: Values) -> Rules:
    keys = values.section(PolicyKeys)
    rules = read_rules_file(keys.rules, values.warnings.append, values.file_problem) if keys.rules else Rules()
    return replace(rules, environment=keys.environment, has_file=bool(keys.rules))


def read_rules_file(file: Path, warn: Callable[[str], None], note_problem: Callable[[str], None]) -> Rules:
    document = Document(file)
    if document.root is None and not document.problems:
        # A failed copy leaves an empty file too.
        warn(f"{file} is empty, so no rule or filter applies. To confirm that, write `version: 1`.")
    rules = _RulesReader(document, file.parent, warn).read()
    for line, text in sorted(set(document.problems)):
        note_problem(f"{file}, line {line}: {text}")
    return rules


def _composed(name: str) -> str:
    """Text that is pasted on macOS can have its accents as separate characters, while Denodo's names seldom do."""
    return unicodedata.normalize("NFC", name)


def _vagueness(pattern: str) -> tuple[bool, int]:
    fixed = re.sub(r"[*?]|\{\w*\}", "", pattern)
    return fixed != pattern, -len(fixed)


class _RulesReader:
    def __init__(self, document: Document, folder: Path, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._doc = document
        self._folder = folder
        self._group = "Denodo"
        self._lookups: dict[str, Node] = {}
        self._columns: dict[str, set[str]] = defaultdict(set)
        self._spellings: dict[str, str] = {}

    def read(self) -> Rules:
        doc = self._doc
        top = doc.entries(
            doc.root, ("version", "group", "tags", "filters", "lookups", "rules", "propagate", "collections")
        )
        if "version" in top and doc.text(top["version"]) != "1":
            doc.problem(top["version"], "this release reads version 1")
        if "group" in top:
            self._group = doc.text(top["group"])
            if not _NAME.fullmatch(self._group):
                doc.problem(top["group"], f"the group {_NAME_RULE}")
        self._lookups = doc.entries(top.get("lookups"))
        filters = doc.entries(top.get("filters"), ("include", "exclude"))
        include, exclude = (tuple(map(self._filter, doc.items(filters.get(key)))) for key in ("include", "exclude"))
        rules = tuple(map(self._rule, doc.items(top.get("rules"))))
        tags = {fold(tag): self._tag(node) for tag, node in doc.entries(top.get("tags")).items()}
        return Rules(
            tags={_composed(tag): mapping for tag, mapping in tags.items()} | tags,
            rules=rules,
            lookups={name: self._lookup(name, node) for name, node in self._lookups.items()},
            filters=Filters(include, exclude),
            propagation=self._propagation(top.get("propagate")),
            collections=self._collections(top.get("collections")),
        )

    def _collections(self, node: Node | None) -> tuple[tuple[tuple[re.Pattern[str], ...], str], ...]:
        """The most specific key comes first, so that "*" cannot publish what another key restricts."""
        entries = sorted(self._doc.entries(node).items(), key=lambda entry: _vagueness(entry[0]))
        return tuple((self._compiled([name], value), self._doc.text(value).strip()) for name, value in entries)

    def _propagation(self, node: Node | None) -> Propagation:
        doc, entries = self._doc, self._doc.entries(node, ("tags", "classifications", "stop"))
        tags, classifications = (
            self._patterns(entries[key]) if doc.items(entries.get(key)) else () for key in ("tags", "classifications")
        )
        stops = tuple(map(self._stop, doc.items(entries.get("stop"))))
        return Propagation(tags, classifications, stops, tuple(map(doc.text, doc.items(entries.get("tags")))))

    def _stop(self, node: Node) -> Stop:
        entries = self._doc.entries(node, ("database", "folder", "view", "column", "tag", "function"))
        if not entries:
            self._doc.problem(node, "a stop needs a database, folder, view, column, tag or function")
        patterns = {
            "name" if key == "column" else key: self._patterns(value, is_folder=key == "folder")
            for key, value in entries.items()
        }
        functions = patterns.pop("function", ())
        return Stop(f"stop at line {node.start_mark.line + 1}", Match(frozenset(["column"]), patterns), functions)

    def _tag(self, node: Node) -> TagMapping:
        entries = self._doc.entries(node, TagMapping._fields)
        texts = {key: self._doc.text(value) for key, value in entries.items()}
        shapes = {
            "label": (LABEL.pattern, "true, false, or at most 50 letters, digits, - or _"),
            "classification": (r"[A-Za-z][A-Za-z0-9_. ]*", "a formal name, such as MICROSOFT.PERSONAL.EMAIL"),
            "term": (r".+@.+", "a term and its glossary, such as Email@Glossary"),
        }
        for key, text in texts.items():
            if text and not re.fullmatch(shapes[key][0], text):
                self._doc.problem(entries[key], f"the {key} must be {shapes[key][1]}")
        label = texts.get("label", "true")
        switch = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}.get(label.lower())
        return TagMapping(label if switch is None else switch, texts.get("classification"), texts.get("term"))

    def _filter(self, node: Node) -> Match:
        match = self._match(node, ("database", "folder", "view", "name", "tag"))
        if not match.patterns:
            self._doc.problem(node, "a filter needs a database, folder, view or tag")
        return match

    def _match(self, node: Node | None, keys: tuple[str, ...]) -> Match:
        doc, entries = self._doc, self._doc.entries(node, keys)
        kinds = {doc.text(item).lower(): item for item in doc.items(entries.pop("kind", None))}
        for kind in kinds.keys() - {*_KINDS, ""}:
            doc.problem(kinds[kind], f"the kind must be one of {', '.join(_KINDS)}")
        patterns = {field: self._patterns(value, is_folder=field == "folder") for field, value in entries.items()}
        return Match(frozenset(kinds or ["view"]), patterns)

    def _patterns(self, node: Node, *, is_folder: bool = False) -> tuple[re.Pattern[str], ...]:
        texts = [self._doc.text(item) for item in self._doc.items(node) or [node]]
        return self._compiled(texts, node, is_folder=is_folder)

    def _compiled(self, texts: list[str], node: Node, *, is_folder: bool = False) -> tuple[re.Pattern[str], ...]:
        try:
            spellings = dict.fromkeys([*texts, *map(_composed, texts)])
            return tuple(compile_pattern(text, folder=is_folder) for text in spellings)
        except re.error:
            self._doc.problem(node, "a pattern can capture each name only once")
            return ()

    def _rule(self, node: Node) -> Rule:
        doc = self._doc
        entries = doc.entries(node, ("name", "match", *_ATTRIBUTES, *_CONTACTS))
        if not entries.keys() - {"name", "match"}:
            doc.problem(node, f"the rule sets nothing. Give it {', '.join((*_ATTRIBUTES, *_CONTACTS))}")
        match = self._match(entries.get("match"), ("kind", *FIELDS))
        patterns = [pattern for alternatives in match.patterns.values() for pattern in alternatives]
        captures = {*FIELDS, *(name for pattern in patterns for name in pattern.groupindex)} - {"tag"}
        attributes, links = {}, set()
        for key in _ATTRIBUTES:
            for name, value in doc.entries(entries.get(key)).items():
                full_name = self._attribute_name(name, value)
                attributes[full_name] = text = self._template(value, captures)
                if key == "links":
                    links.add(full_name)
                    if text and not text.startswith(("https://", "http://", "{")):
                        doc.problem(value, "a link must start with https:// or http://")
        contacts = []
        for key, role in _CONTACTS.items():
            for value in doc.items(entries.get(key)):
                contacts.append((role, text := self._template(value, captures)))
                if text and "{" not in text and not OBJECT_ID.fullmatch(text):
                    doc.problem(value, "a contact must be the Entra object id of a user or group, not a name")
        name = f'"{doc.text(entries["name"])}" ' if "name" in entries else ""
        return Rule(
            f"rule {name}at line {node.start_mark.line + 1}", match, attributes, frozenset(links), tuple(contacts)
        )

    def _attribute_name(self, name: str, node: Node) -> str:
        group, _, short_name = name.rpartition(".")
        full_name = f"{group or self._group}.{short_name}"
        if not (_NAME.fullmatch(short_name) and _NAME.fullmatch(group or "default")):
            self._doc.problem(node, f'the name "{name}" {_NAME_RULE}, perhaps after a group and a dot')
        elif (first := self._spellings.setdefault(full_name.lower(), full_name)) != full_name:
            self._doc.problem(node, f'"{full_name}" differs from "{first}" only in case')
        return full_name

    def _template(self, node: Node, captures: set[str]) -> str:
        text = self._doc.text(node)
        try:
            if holds_credential(text):
                raise ValueError("holds a credential, which would be shown in the catalog")
            for capture, table, column in references(text):
                if capture not in captures:
                    raise ValueError(
                        f"uses {{{capture}}}, which the match does not capture.{suggestion(capture, captures)}"
                    )
                if table and table not in self._lookups:
                    raise ValueError(f'uses "{table}", which is not under lookups.{suggestion(table, self._lookups)}')
                if table and column:
                    self._columns[table].add(column)
        except ValueError as error:
            self._doc.problem(node, f"the value {error}".rstrip("."))
        return text

    def _lookup(self, name: str, node: Node) -> Lookup:
        entries = self._doc.entries(node, ("file", "key"))
        if len(entries) < 2:
            self._doc.problem(node, "a lookup needs a file, and the heading of its key column as key")
            return {}
        file, key = self._folder / self._doc.text(entries["file"]), self._doc.text(entries["key"])
        used = sorted(self._columns[name])
        rows: dict[str, dict[str, str]] = {}
        try:
            for line, cells in read_table(file, (key, *used), self._warn):
                row = {column: cells[column] for column in map(heading, used) if column in cells}
                if any(map(holds_credential, row.values())):
                    raise ValueError(f"has a credential on its line {line}")
                if (code := cells.get(heading(key), "").lower()) and rows.setdefault(code, row) != row:
                    raise ValueError(f'has "{code}" again on its line {line}, with other values')
        except ValueError as error:
            self._doc.problem(entries["file"], f"{file} {error}")
        return rows
