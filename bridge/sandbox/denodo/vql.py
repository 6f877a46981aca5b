"""Parses the part of VQL that a real server is known to accept. Anything else is a syntax error."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

from bridge.sandbox.denodo.errors import VqlError
from bridge.sandbox.denodo.results import Value

_T = TypeVar("_T")


@dataclass(frozen=True)
class Query:
    """One statement as the client sent it. psycopg2 puts its parameters into the text."""

    text: str
    parameters: tuple[Value, ...] = ()


class Condition(NamedTuple):
    column: str
    operator: Literal["=", "in", "is null", "is not null"]
    values: tuple[Value, ...] = ()


class Select(NamedTuple):
    columns: tuple[str, ...] | None  # None for *
    procedure: str
    arguments: tuple[Value, ...]
    conditions: tuple[Condition, ...]


class Command(NamedTuple):
    verb: str  # such as "desc datasource jdbc"
    name: str = ""
    database: str | None = None  # the qualifier of `database.name`
    kind: str | None = None  # of a wrapper


Statement = Select | Command

_QUOTED = r"""'[^']*(?:''[^']*)*'|"[^"]*(?:""[^"]*)*\""""
_STATEMENT = re.compile(rf"(?:{_QUOTED}|[^;])+")
_TOKEN = re.compile(rf"{_QUOTED}|\$[0-9]+|-?[0-9]+|\w[\w$]*|\S")
_WORD = re.compile(r"[^\W\d_][\w$]*")
_INTEGER = re.compile(r"-?[0-9]{1,19}")
_PLACEHOLDER = re.compile(r"\$[0-9]{1,4}")
_CONSTANTS = {"null": None, "true": True, "false": False}
_RESERVED = {
    *_CONSTANTS,
    *("and", "as", "by", "connect", "database", "desc", "distinct", "from", "group", "in", "is", "join"),
    *("like", "not", "on", "or", "order", "select", "table", "union", "user", "view", "where"),
}


def split_statements(text: str) -> list[str]:
    statements = [statement.strip() for statement in _STATEMENT.findall(text) if statement.strip()]
    return [text] if len(statements) == 1 else statements


def count_placeholders(text: str) -> int:
    numbers = [int(token[1:]) for token in _TOKEN.findall(text) if _PLACEHOLDER.fullmatch(token)]
    return max(numbers, default=0)


def parse(query: Query) -> Statement:
    return _Parser(query).statement()


class _Parser:
    def __init__(self, query: Query) -> None:
        self._parameters = query.parameters
        self._tokens: list[str] = [*_TOKEN.findall(query.text.strip().strip("; \t\r\n")), ""]
        self._position = 0

    def statement(self) -> Statement:
        verb = self._expect("select", "list", "desc", "connect", "close", "set")
        statement = self._select() if verb == "select" else self._command(verb)
        if self._next:
            raise self._error("the end of the statement")
        return statement

    def _command(self, verb: str) -> Command:
        if verb == "list":
            return Command(f"list {self._expect('databases', 'tags', 'procedures', 'global_security_policies')}")
        if verb == "connect":
            return Command(f"connect {self._expect('database')}", self._identifier())
        if verb == "close":
            return Command(verb)
        if verb == "set":
            option = self._expect("querytimeout")
            self._expect("to")
            if not isinstance(milliseconds := self._value(), int):
                raise self._error("a number")
            return Command(f"set {option}", str(milliseconds))
        subject = self._expect("session", "database", "tag", "datasource", "wrapper", "vql")
        if subject == "vql":
            return self._desc_vql()
        if subject == "session":
            return Command("desc session")
        if subject == "wrapper":
            command = Command("desc wrapper", kind=self._identifier())
        elif subject == "datasource":
            command = Command(f"desc datasource {self._expect('jdbc', 'df', 'json', 'xml')}")
        else:
            return Command(f"desc {subject}", self._identifier())
        name = self._identifier()
        return (
            command._replace(name=self._identifier(), database=name)
            if self._accept(".")
            else command._replace(name=name)
        )

    def _desc_vql(self) -> Command:
        if self._accept("global_security_policy"):
            return Command("desc vql global_security_policy", self._identifier())
        self._accept("interface")
        self._expect("view")
        database = self._identifier()
        self._expect(".")
        name = self._identifier()
        self._expect("(")
        options = dict(self._separated(",", self._option))
        self._expect(")")
        if options.get("includeDependencies") != "no":
            raise VqlError("The simulator does not describe dependencies, which would show passwords")
        return Command("desc vql view", name, database)

    def _option(self) -> tuple[Value, Value]:
        name = self._value()
        self._expect("=")
        return name, self._value()

    def _select(self) -> Select:
        columns = None if self._accept("*") else self._separated(",", self._identifier)
        self._expect("from")
        procedure = self._identifier()
        self._expect("(")
        arguments = () if self._next == ")" else self._separated(",", self._value)
        self._expect(")")
        conditions = self._separated("and", self._condition) if self._accept("where") else ()
        return Select(columns, procedure, arguments, conditions)

    def _condition(self) -> Condition:
        column = self._identifier()
        operator = self._expect("=", "in", "is")
        if operator == "=":
            return Condition(column, "=", (self._value(),))
        if operator == "in":
            self._expect("(")
            values = self._separated(",", self._value)
            self._expect(")")
            return Condition(column, "in", values)
        negated = self._accept("not")
        self._expect("null")
        return Condition(column, "is not null" if negated else "is null")

    def _value(self) -> Value:
        token = self._next
        value: Value
        if len(token) > 1 and token[0] == "'":
            value = token[1:-1].replace("''", "'")
        elif _INTEGER.fullmatch(token):
            value = int(token)
        elif token.lower() in _CONSTANTS:
            value = _CONSTANTS[token.lower()]
        elif _PLACEHOLDER.fullmatch(token) and 1 <= int(token[1:]) <= len(self._parameters):
            value = self._parameters[int(token[1:]) - 1]
        else:
            raise self._error("a literal or a bound parameter")
        self._position += 1
        return value

    def _identifier(self) -> str:
        token = self._next
        if len(token) > 2 and token[0] == '"':
            name = token[1:-1].replace('""', '"')
        elif _WORD.fullmatch(token) and token.lower() not in _RESERVED:
            name = token.lower()
        else:
            raise self._error("a name")
        self._position += 1
        return name

    def _separated(self, separator: str, item: Callable[[], _T]) -> tuple[_T, ...]:
        items = [item()]
        while self._accept(separator):
            items.append(item())
        return tuple(items)

    @property
    def _next(self) -> str:
        return self._tokens[self._position]

    def _accept(self, word: str) -> bool:
        matches = self._next.lower() == word
        self._position += matches
        return matches

    def _expect(self, *words: str) -> str:
        for word in words:
            if self._accept(word):
                return word
        raise self._error(" or ".join(word.upper() for word in words))

    def _error(self, expected: str) -> VqlError:
        place = f"near {self._next}" if self._next else "at the end"
        return VqlError(f"Syntax error {place}: expected {expected}")
