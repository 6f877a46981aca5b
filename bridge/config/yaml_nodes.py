"""Reads YAML as a tree of plain text with line numbers, so that `no` and `007` stay what was typed."""

from collections.abc import Collection
from itertools import chain
from pathlib import Path

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode
from yaml.reader import ReaderError

from bridge.model.text import suggestion

_MAX_BYTES = 1024 * 1024
_MAX_REPEATED = 1_000_000
"""The most characters that aliases may repeat. A small file could otherwise stand for a huge one."""


class Document:
    """Each getter notes a node of the wrong shape and returns an empty value, so that all problems can be listed."""

    def __init__(self, file: Path) -> None:
        self.problems: list[tuple[int, str]] = []
        self.root: Node | None = None
        with file.open("rb") as stream:
            data = stream.read(_MAX_BYTES + 1)
        try:
            if len(data) > _MAX_BYTES:
                self.problems.append((1, "the file is larger than 1 MB"))
            else:
                self.root = _compose(data)
                if self.root is not None and (alias := _alias_past_limit(self.root)):
                    limit = f"aliases repeat more than {_MAX_REPEATED:,} characters, ending with this value"
                    self.problem(alias, f"{limit}. Use fewer aliases, or patterns in place of long lists")
                    self.root = None
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            advice = "Indent with spaces, and quote a value that starts with { or * or holds a colon and a space"
            self.problems.append((mark.line + 1 if mark else 1, f"this is not YAML ({error.problem}). {advice}"))
        except ReaderError as error:
            line = data.count(b"\n", 0, error.position) + 1
            self.problems.append((line, "this is not UTF-8 text. Save the file as UTF-8, without control characters"))
        except (yaml.YAMLError, RecursionError):
            self.problems.append((1, "the file is not YAML, or is nested too deeply"))

    def problem(self, node: Node, text: str) -> None:
        self.problems.append((node.start_mark.line + 1, text))

    def entries(self, node: Node | None, known: Collection[str] | None = None) -> dict[str, Node]:
        entries: dict[str, Node] = {}
        if node is None or _is_empty(node):
            return entries
        if not isinstance(node, MappingNode):
            self.problem(node, "expected keys with values" + (f": {', '.join(known)}" if known else ""))
            return entries
        folded_names = set()
        for key, value in node.value:
            name = self.text(key)
            if name == "<<":
                self.problem(key, "merge keys are not supported. Repeat the keys, or use an alias as a whole value")
            elif known is not None and name not in known:
                self.problem(key, f'unknown key "{name}".{suggestion(name, known, closeness=0)}'.rstrip("."))
            elif name.lower() in folded_names:
                self.problem(key, f'"{name}" is given twice')
            else:
                entries[name] = value
                folded_names.add(name.lower())
        return entries

    def items(self, node: Node | None) -> list[Node]:
        """A single value counts as a list of one."""
        if node is None or _is_empty(node):
            return []
        return list(node.value) if isinstance(node, SequenceNode) else [node]

    def text(self, node: Node) -> str:
        if isinstance(node, ScalarNode) and node.value.strip() and not node.tag.endswith(":null"):
            return str(node.value).strip()
        self.problem(node, "expected text. Quote a value that starts with { or [, or that is null or ~")
        return ""


def _compose(data: bytes) -> Node | None:
    loader = yaml.SafeLoader(data)
    # Text that is pasted from a web page is often indented with no-break spaces, which YAML takes for letters.
    loader.buffer = loader.buffer.replace("\xa0", " ")
    return loader.get_single_node()


def _alias_past_limit(root: Node) -> Node | None:
    """Returns the value whose alias takes the file past the limit. A value that contains itself does that too."""
    seen: set[Node] = set()
    repeated = 0
    stack: list[tuple[Node, Node | None]] = [(root, None)]
    while stack:
        node, alias = stack.pop()
        if node in seen:
            alias = alias or node
            # A list or a mapping counts one for each item, and every value counts one for its separator.
            repeated += 1 + len(node.value)
            if repeated > _MAX_REPEATED:
                return alias
        seen.add(node)
        if not isinstance(node, ScalarNode):
            children = chain.from_iterable(node.value) if isinstance(node, MappingNode) else node.value
            stack += ((child, alias) for child in children)
    return None


def _is_empty(node: Node) -> bool:
    return isinstance(node, ScalarNode) and not node.value
