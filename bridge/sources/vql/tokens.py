"""A statement as tokens, and a cursor over them. A token is its own text, quotes included."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

MAX_NESTING = 100
MAX_STATEMENT = 4_000_000
"""The limit in characters. It applies only to statements that the bridge needs to parse."""

LITERAL = r"'[^']*+(?:''[^']*+)*+'"
QUOTED_NAME = r'"[^"\n]*+(?:""[^"\n]*+)*+"'
PLACEHOLDER = r"\$\{[^{}\n]*+\}"
COMMENT = r"(?:\#|--|//)[^\n]*+|/\*.*?\*/"
_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
VECTOR = r"(?i:vector *+< *+(?:float|double|int|long) *+(?:, *+[0-9]++ *+)?>)"
"""A vector type's name. It is one token, so that its comma is not taken for a list's separator."""
_TOKEN = re.compile(
    rf"{COMMENT}|({VECTOR}|[^\W\d][\w$]*+|{LITERAL}|{QUOTED_NAME}|{PLACEHOLDER}|{_NUMBER}|<>|[<>!]=|\|\||\S)",
    re.DOTALL,
)


class Unreadable(Exception):
    """A statement cannot be understood. The message never quotes the statement, which may hold a password."""


def cause_of(error: Unreadable | RecursionError) -> str:
    return str(error) if isinstance(error, Unreadable) else "it is nested too deeply"


def _head(text: str) -> Iterator[str]:
    return islice(filter(None, (match[1] for match in _TOKEN.finditer(text, 0, 10_000))), 10)


def first_words(text: str) -> list[str]:
    return [token.upper() for token in _head(text)]


def tokens_of(text: str) -> list[str]:
    return list(filter(None, _TOKEN.findall(text)))


def is_word(token: str) -> bool:
    return token[:1].isalpha() or token[:1] == "_"


def is_literal(token: str) -> bool:
    return len(token) > 1 and token[0] == "'"


def is_name(token: str) -> bool:
    return is_word(token) or (len(token) > 2 and token[0] == '"')


def value_of(token: str) -> str:
    """Returns the text of a literal or a name, without quotes. Denodo stores an unquoted name in lower case."""
    quote = token[0]
    return token[1:-1].replace(quote * 2, quote) if quote in "'\"" else token.lower().replace(" ", "")


class Cursor:
    """A position in a statement's tokens. It treats a bracketed group as one step. Pass keywords in upper case."""

    def __init__(self, tokens: Sequence[str], closers: dict[int, int], start: int, end: int) -> None:
        self._tokens, self._closers, self._at, self._end = tokens, closers, start, end

    @classmethod
    def over(cls, text: str) -> "Cursor":
        if len(text) > MAX_STATEMENT:
            raise Unreadable(f"it is longer than {MAX_STATEMENT:,} characters")
        tokens = tokens_of(text)
        closers, opened = {}, []
        for index, token in enumerate(tokens):
            if token in ("(", "{", "["):
                opened.append(index)
                if len(opened) > MAX_NESTING:
                    raise Unreadable(f"its brackets are nested more than {MAX_NESTING} deep")
            elif token in (")", "}", "]"):
                if not opened:
                    raise Unreadable("a bracket is closed that was never opened")
                closers[opened.pop()] = index
            elif token in ("'", '"'):
                raise Unreadable("a quote is never closed")
        if opened:
            raise Unreadable("a bracket is never closed")
        return cls(tokens, closers, 0, len(tokens))

    @classmethod
    def over_head(cls, text: str) -> "Cursor":
        """Returns a cursor over the first words and names, which are readable even if the rest is damaged."""
        tokens = list(takewhile(lambda token: is_name(token) or token == ".", _head(text)))
        return cls(tokens, {}, 0, len(tokens))

    def __bool__(self) -> bool:
        return self._at < self._end

    def copy(self) -> "Cursor":
        return Cursor(self._tokens, self._closers, self._at, self._end)

    def peek(self, ahead: int = 0) -> str:
        return self._tokens[self._at + ahead] if self._at + ahead < self._end else ""

    def sees(self, *words: str) -> bool:
        """Whether these words come next."""
        return self.peek().upper() == words[0] and all(self.peek(n).upper() == word for n, word in enumerate(words))

    def take(self, *words: str) -> bool:
        """Moves past the words if they come next, and says whether they did."""
        if not self.sees(*words):
            return False
        self._at += len(words)
        return True

    def expect(self, *words: str) -> None:
        if not self.take(*words):
            raise Unreadable(f"{' '.join(words)} is missing")

    def skip(self) -> list[str]:
        """Moves past one token or one bracketed group, and returns its tokens."""
        start, self._at = self._at, min(self._closers.get(self._at, self._at) + 1, self._end)
        return list(self._tokens[start : self._at])

    def seek(self, *words: str) -> bool:
        """Moves past the next occurrence of the words. If there is none, it moves to the end and returns False."""
        while self:
            if self.take(*words):
                return True
            self.skip()
        return False

    def rest(self) -> list[str]:
        start, self._at = self._at, self._end
        return list(self._tokens[start : self._end])

    def name(self) -> str:
        if not is_name(self.peek()):
            raise Unreadable("a name is missing")
        return value_of(self.skip()[0])

    def path(self) -> list[str]:
        names = [self.name()]
        while self.take("."):
            names.append(self.name())
        return names

    def literal(self) -> str:
        """Reads a text literal, which may have an equals sign before it."""
        self.take("=")
        if not is_literal(self.peek()):
            raise Unreadable("a text in quotes is missing")
        return value_of(self.skip()[0])

    def label(self) -> str:
        """Reads a name that may also be written as a literal."""
        return self.literal() if is_literal(self.peek()) else self.name()

    def group(self) -> "Cursor":
        """Moves past the bracketed group that comes next, and returns a cursor over its contents."""
        if self.peek() != "(":
            raise Unreadable("an opening bracket is missing")
        start, self._at = self._at + 1, self._closers[self._at] + 1
        return Cursor(self._tokens, self._closers, start, self._at - 1)

    def items(self) -> Iterator["Cursor"]:
        """Yields a cursor for each comma-separated item of the bracketed list that comes next."""
        inner = self.group()
        while inner:
            start = inner._at
            while inner and inner._tokens[inner._at] != ",":
                inner._at = self._closers.get(inner._at, inner._at) + 1
            if inner._at > start:
                yield Cursor(self._tokens, self._closers, start, inner._at)
            inner._at += 1
