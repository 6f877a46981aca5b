"""Converts a query's tokens to sqlglot's tokens.

Denodo reserves few words, so columns called `order`, `values` or `date` are common. Only the keywords below count.
"""

from collections.abc import Iterator, Sequence

from sqlglot.tokenizer_core import Token, TokenType
from sqlglot.tokens import Tokenizer

from bridge.sources.vql.tokens import Unreadable, is_literal, is_name, is_word, value_of

_WORDS = (
    "ALL AND ANY AS ASC BETWEEN CASE CROSS DESC DISTINCT ELSE END ESCAPE EXCEPT EXISTS FALSE FETCH FILTER FIRST FROM "
    "FULL HAVING ILIKE IN INNER INTERSECT IS JOIN LEFT LIKE LIMIT NATURAL NEXT NOT NULL OFFSET ON OR OUTER OVER RANGE "
    "RIGHT ROW ROWS SELECT THEN TRUE UNION USING WHEN WHERE WITH"
)
KEYWORDS = {word: Tokenizer.KEYWORDS[word] for word in _WORDS.split()} | {"MINUS": TokenType.EXCEPT}
_BEFORE_BY = {word: Tokenizer.KEYWORDS[f"{word} BY"] for word in ("GROUP", "ORDER", "PARTITION")}
_SYMBOLS = {
    **{symbol: Tokenizer.SINGLE_TOKENS[symbol] for symbol in "()[],.+-*/%=<>^&|"},
    **{symbol: Tokenizer.KEYWORDS[symbol] for symbol in ("<>", "!=", "<=", ">=", "||")},
    "{": TokenType.L_PAREN,
    "}": TokenType.R_PAREN,
    "~": TokenType.RLIKE,
}
_OPERATORS = ("CONTAINS", "CONTAINSAND", "CONTAINSOR", "ISCONTAINED", "REGEXP_LIKE", "REGEXP_ILIKE")
_JOIN_METHODS = ("HASH", "NESTED", "PARALLEL", "MERGE", "ORDERED", "REVERSEORDER")
_JOIN_KINDS = ("NATURAL", "INNER", "LEFT", "RIGHT", "FULL", "OUTER")
_UNRESERVED = ("BETWEEN", "ELSE", "EXCEPT", "ILIKE", "IN", "LIKE", "OUTER", "THEN")
_VALUE_ENDS = (TokenType.VAR, TokenType.IDENTIFIER, TokenType.STRING, TokenType.R_PAREN, TokenType.NOT)
_CLAUSE_ENDS = (*_VALUE_ENDS, TokenType.NUMBER, *map(KEYWORDS.get, ("ASC", "DESC", "NULL", "ROW", "ROWS")))


def to_sqlglot_tokens(texts: Sequence[str]) -> Iterator[Token]:
    """Each token's `start` is its index in `texts`. A UNION's text includes the word before it, as in SQL UNION."""
    words = [*(text.upper() if is_word(text) else text for text in texts), "", ""]
    previous = TokenType.L_PAREN
    for index, text in enumerate(texts):
        word, before, after = words[index], words[index - 1], words[index + 1]
        is_bare_limit = word == "LIMIT" and after in (")", "") and previous in _CLAUSE_ENDS
        if is_bare_limit or _is_ignored(words, index):
            continue
        if is_literal(text):
            kind, text = TokenType.STRING, value_of(text)
        elif not is_name(text):
            kind = TokenType.NUMBER if text[0].isdigit() or text[1:2].isdigit() else _SYMBOLS.get(text, TokenType.BREAK)
            if kind is TokenType.BREAK:
                raise Unreadable("its query holds a symbol or a placeholder that is not VQL")
        elif text[0] == '"' or before == "." or (word in _UNRESERVED and (before == "AS" or after in (",", "AS"))):
            kind, text = TokenType.IDENTIFIER, value_of(text)
        elif word == "RECURSIVE" and before == "WITH" and after not in ("AS", "("):
            kind = TokenType.RECURSIVE
        elif after == "BY" and word in _BEFORE_BY:
            kind = _BEFORE_BY[word]
        elif word in _OPERATORS and previous in _VALUE_ENDS and after not in (",", "FROM", ")", ""):
            kind = TokenType.RLIKE if previous is not TokenType.NOT or after != "(" else TokenType.VAR
        else:
            kind, text = KEYWORDS.get(word, TokenType.VAR), text.lower()
        previous = kind
        text = f"{before} UNION" if kind is TokenType.UNION else text
        yield Token(kind, text, start=index, end=index)


def _is_ignored(words: Sequence[str], index: int) -> bool:
    """Whether the word is only an execution hint, or is already covered by a neighbouring token, as BY is by GROUP."""
    word, before, after = words[index], words[index - 1], words[index + 1]
    if word in _JOIN_METHODS and before not in (".", "AS"):
        following = (later for later in words[index : index + 8] if later not in _JOIN_METHODS + _JOIN_KINDS)
        return next(following, "") == "JOIN"
    return (
        (word == "BY" and before in _BEFORE_BY)
        or (word in ("SQL", "EXTENDED") and after == "UNION" and before not in (".", "FROM"))
        or (before == "JOIN" and word.isdigit())
        or (before == "{" and word == "FN")
        or (word == "GROUPING" and after == "SETS")
    )
