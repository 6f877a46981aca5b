"""VQL's SELECT as a sqlglot dialect. It parses every function as an anonymous call, so sqlglot rewrites none."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import SqlglotError
from sqlglot.parser import Parser
from sqlglot.tokenizer_core import TokenType

from bridge.sources.vql.keywords import to_sqlglot_tokens
from bridge.sources.vql.tokens import Unreadable
from bridge.sources.vql.types import sql_type

# The parser leaves notes in a node's `meta` under these keys.
SPAN = "span"
"""The range of tokens that a projection covers."""
FLATTENED = "flattened"
"""The paths of the arrays that a FLATTEN expands."""
ELEMENTS_ONLY = "elements only"
"""Marks a FLATTEN that gives only the array's elements, without the view's other columns."""
MATCHED = "matched"
"""How a union pairs its columns."""
TYPE = "type"
"""The type that a cast or a typed literal states."""

_PAIRINGS = {"SQL UNION": "position", "EXTENDED UNION": "name", "MINUS OR INTERSECT": "same names"}
_TYPED_LITERALS = ("DATE", "TIME", "TIMESTAMP", "INTERVAL", "D", "T", "TS", "N")
_UNITS = ("YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND", "TO")
_ARGUMENT_WORDS = ("FROM", "FOR", "IN", "PLACING", "SEPARATOR")


class _Parser(Parser):
    FUNCTIONS: ClassVar[dict[str, Callable[..., Any]]] = {}
    NO_PAREN_FUNCTION_PARSERS: ClassVar[dict[str, Callable[..., Any]]] = {
        "CASE": Parser.NO_PAREN_FUNCTION_PARSERS["CASE"]
    }
    FUNCTION_PARSERS: ClassVar[dict[str, Callable[..., Any]]] = {
        "CAST": lambda self: self._cast(),
        **dict.fromkeys(
            ("EXTRACT", "GROUP_CONCAT", "OVERLAY", "POSITION", "SUBSTR", "SUBSTRING", "TRIM"),
            lambda self: self._call_with_keywords(),
        ),
    }

    def __init__(self, backtrack_limit: int) -> None:
        super().__init__(dialect=Vql)
        self._backtracks_left = backtrack_limit

    def _sees(self, kind: TokenType) -> bool:
        return self._curr.token_type is kind

    def _retreat(self, index: int) -> None:
        # Backtracking is limited, because some damaged joins make sqlglot try every way of nesting them.
        self._backtracks_left -= max(0, self._index - index)
        if self._backtracks_left < 0:
            raise Unreadable("its query can be read in too many ways")
        super()._retreat(index)

    def _warn_unsupported(self) -> None:
        raise Unreadable("its query is not a SELECT")  # sqlglot would only log a warning here.

    def _parse_projections(self) -> tuple[list[exp.Expr], None]:
        def projection() -> exp.Expr | None:
            first, value = self._curr.start, self._parse_disjunction()
            if value is None:
                raise Unreadable("its query lacks a column after SELECT or a comma")
            value.meta[SPAN] = first, self._prev.start + 1
            return self._parse_alias(value)

        return self._parse_csv(projection), None

    def _parse_type(self, parse_interval: bool = True, fallback_to_identifier: bool = False) -> exp.Expr | None:
        start, word = self._index, self._curr.text.upper()
        if self._sees(TokenType.VAR) and word in _TYPED_LITERALS:
            self._advance()
            zoned = self._match_text_seq("WITH", "TIME", "ZONE")
            self._match_text_seq("WITHOUT", "TIME", "ZONE")
            if word == "INTERVAL":
                self._match_set((TokenType.DASH, TokenType.PLUS))
            # Without a unit, `interval - 1` is a column and a number.
            has_unit = word == "INTERVAL" and self._next.text.upper() in _UNITS
            if self._match(TokenType.STRING) or (has_unit and self._match(TokenType.NUMBER)):
                while word == "INTERVAL" and self._match_texts(_UNITS):
                    if self._sees(TokenType.L_PAREN):
                        self._parse_wrapped_csv(self._parse_number)
                return _typed(exp.Null(), "timestamptz" if zoned else sql_type([word]))
            self._retreat(start)
        return super()._parse_type(False, fallback_to_identifier)

    def _cast(self) -> exp.Expr:
        if self._sees(TokenType.STRING) and self._next.token_type is TokenType.COMMA:
            name = self._curr.text
            self._advance(2)
            return _typed(exp.Paren(this=self._parse_disjunction()), name)
        value, words = self._parse_disjunction(), []
        if not self._match(TokenType.ALIAS):
            self.raise_error("")
        while self._curr and not self._sees(TokenType.R_PAREN):
            if self._sees(TokenType.L_PAREN):
                self._parse_wrapped_csv(self._parse_primary_or_var)
            else:
                words.append(self._curr.text.upper())
                self._advance()
        return _typed(exp.Paren(this=value), sql_type(words))

    def _call_with_keywords(self) -> exp.Expr:
        """Parses a call whose arguments may be separated by keywords, as in `trim(LEADING '0' FROM code)`."""
        name, arguments = self._tokens[self._index - 2].text, list[exp.Expr | None]()
        if name == "extract" and self._next.token_type is TokenType.FROM:
            self._advance()
        self._match_texts(("BOTH", "LEADING", "TRAILING", "DISTINCT", "ALL"))
        while self._curr and not self._sees(TokenType.R_PAREN):
            if not (self._match(TokenType.COMMA) or (arguments and self._match_texts(_ARGUMENT_WORDS))):
                self._match(TokenType.FROM)
            before = self._index
            arguments.append(
                self._parse_order(self._parse_bitwise() if name == "position" else self._parse_disjunction())
            )
            if self._index == before:
                self.raise_error("")
        return exp.Anonymous(this=name, expressions=list(filter(None, arguments)))

    def _parse_table(self, *arguments: Any, **options: Any) -> exp.Expr | None:
        if not (self._sees(TokenType.VAR) and self._match_text_seq("FLATTEN")):
            return super()._parse_table(*arguments, **options)
        bracketed = self._sees(TokenType.L_PAREN) and self._next.token_type in (TokenType.VAR, TokenType.IDENTIFIER)
        table = self._parse_wrapped(self._flatten_in_brackets) if bracketed else self._flatten()
        if options.get("joins"):
            table.set("joins", list(self._parse_joins()))
        return table

    def _flatten(self) -> exp.Expr:
        """Parses `view AS v (v.array)`, the form that exports use."""
        inner = self._parse_wrapped(self._parse_select) if self._sees(TokenType.L_PAREN) else None
        table: exp.Expr = exp.Subquery(this=inner) if inner else exp.Table(this=self._name())
        if not inner and self._match(TokenType.DOT):
            table = exp.Table(db=table.this, this=self._name())
        if self._match(TokenType.ALIAS) or not self._sees(TokenType.L_PAREN):
            table.set("alias", exp.TableAlias(this=self._name()))
        table.meta[FLATTENED] = paths = list[tuple[str, ...]]()
        aliases: dict[str, tuple[str, ...]] = {}
        while self._match(TokenType.L_PAREN):
            paths += self._array_paths(aliases)
            self._match_r_paren()
        if not paths:
            self.raise_error("")
        return table

    def _flatten_in_brackets(self) -> exp.Expr:
        """Parses `view.array` or `view AS v, v.array AS w, w.inner`, the forms in Denodo's VQL guide."""
        names = self._names()
        if not self._match(TokenType.ALIAS):
            table = exp.Table(this=exp.to_identifier(names[0]))
            table.meta.update({FLATTENED: [names], ELEMENTS_ONLY: True})
            return table
        alias = self._name()
        table = exp.table_(names[-1], names[-2] if names[1:] else None, alias=alias.name)
        if not self._match(TokenType.COMMA):
            self.raise_error("")
        table.meta[FLATTENED] = self._array_paths({})
        return table

    def _array_paths(self, aliases: dict[str, tuple[str, ...]]) -> list[tuple[str, ...]]:
        """Parses `v.boxes AS box, box.parts`, and returns the paths in full: `v.boxes` and `v.boxes.parts`."""
        paths: list[tuple[str, ...]] = []
        while not paths or self._match(TokenType.COMMA):
            first, *rest = self._names()
            paths.append((*aliases.get(first, (first,)), *rest))
            if self._match(TokenType.ALIAS):
                aliases[self._name().name] = paths[-1]
        return paths

    def _names(self) -> tuple[str, ...]:
        return tuple(part.name for part in self._parse_csv(self._name, sep=TokenType.DOT))

    def _name(self) -> exp.Expr:
        name = self._parse_id_var(any_token=False)
        if name is None:
            raise Unreadable("a FLATTEN lacks a name")
        return name

    def parse_set_operation(self, this: exp.Expr | None, *arguments: Any, **options: Any) -> exp.SetOperation | None:
        kind = self._curr.text if self._sees(TokenType.UNION) else "MINUS OR INTERSECT"
        operation = super().parse_set_operation(this, *arguments, **options)
        if operation:
            operation.meta[MATCHED] = _PAIRINGS.get(kind)
        return operation


def _typed(node: exp.Expr, type_name: str | None) -> exp.Expr:
    node.meta[TYPE] = type_name
    return node


class Vql(Dialect):
    Parser = _Parser


def parse_query(texts: Sequence[str]) -> exp.Query:
    tokens = list(to_sqlglot_tokens(texts))
    try:
        trees = _Parser(backtrack_limit=1000 + 20 * len(tokens)).parse(tokens, "")
    except (SqlglotError, AttributeError, IndexError, KeyError, TypeError, ValueError, AssertionError) as error:
        if isinstance(error.__cause__, RecursionError):
            raise RecursionError from None
        # sqlglot can raise any of these for a damaged query. Its message is dropped, because it quotes the query.
        raise Unreadable("its query uses syntax that the bridge does not know") from None
    if len(trees) != 1 or not isinstance(trees[0], exp.Query):
        raise Unreadable("its query is not a SELECT")
    return trees[0]
