"""The `diff` command."""

import json
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bridge.cli.diff_output import markdown_lines, show_comparison
from bridge.cli.exports import read_export_argument
from bridge.config.lineage import read_consumers
from bridge.config.rules import read_rules_file
from bridge.mapping.rules.match import compile_typed_pattern
from bridge.mapping.rules.propagation import Propagation
from bridge.model.errors import BridgeError, Rejected
from bridge.model.estate import ViewRef
from bridge.model.text import one_line, suggestion
from bridge.sources.vql.diff.comparison import Comparison, compare, merge_environments
from bridge.sources.vql.export import Export
from bridge.sources.vql.files import environments_of


@dataclass(frozen=True, kw_only=True)
class DiffOptions:
    exports: tuple[Path, Path]
    properties: tuple[Path | None, Path | None]
    database: str | None
    encoding: str | None
    environments: Sequence[str]
    consumers: Path | None
    rules: Path | None
    tags: Sequence[str]


def run_diff(options: DiffOptions, output_format: str, fail_on: Collection[str]) -> int:
    try:
        comparison = _compare_environments(options)
    except BridgeError as error:
        if output_format == "json":
            print(json.dumps({"status": "rejected", "code": error.code, "message": error.message}))
        raise Rejected(error.code, error.message) from None
    if output_format == "text":
        show_comparison(comparison)
    else:
        text = (
            json.dumps(comparison.to_json(), ensure_ascii=False, indent=2)
            if output_format == "json"
            else "\n".join(markdown_lines(comparison))
        )
        sys.stdout.buffer.write(text.encode(errors="backslashreplace") + b"\n")
    return _exit_code(comparison, fail_on)


def _exit_code(comparison: Comparison, fail_on: Collection[str]) -> int:
    found = {
        "removals": any(change.action == "removed" for change in comparison.changes),
        "changes": comparison.changes,
        "exposure": comparison.exposures,
    }
    may_expose = any(unknown.may_expose for unknown in comparison.not_compared)
    possible = {"changes": comparison.not_compared, "exposure": may_expose}
    if comparison.breaks or any(map(found.get, fail_on)):
        return 3
    return int(comparison.is_unsure or any(map(possible.get, fail_on)))


def _compare_environments(options: DiffOptions) -> Comparison:
    """With no environment named, all are compared. A change that each of them shows is listed once."""
    consumed, rules = _consumed_views(options.consumers), _rules(options.rules, options.tags)

    def compare_in(environment: str | None) -> Comparison:
        old, new = (
            read_export_argument(
                path,
                options.encoding,
                properties=properties,
                database=options.database,
                environment=environment,
                keeps_statements=True,
            )
            for path, properties in zip(options.exports, options.properties, strict=True)
        )
        _require_tags(options.tags, old, new)
        return compare(old, new, consumed, rules)

    known = set[str]().union(*map(environments_of, options.exports))
    for name in set(options.environments) - known:
        message = f"Neither export has a file NAME.{name}.properties beside a script.{suggestion(name, known)}"
        raise Rejected("invalid_request", message)
    names = sorted(set(options.environments) or known)
    return merge_environments({name: compare_in(name) for name in names}) if names else compare_in(None)


def _require_tags(patterns: Sequence[str], *exports: Export) -> None:
    """A mistyped tag would let every pull request pass."""
    assigned = (view.all_tags for export in exports for _, view in export.views())
    known = set[str]().union(*(export.tags for export in exports), *assigned)
    for pattern in patterns:
        if not any(map(compile_typed_pattern(pattern).fullmatch, known)):
            raise Rejected("invalid_request", f'Neither export has a tag "{pattern}".{suggestion(pattern, known)}')


def _warn(text: str) -> None:
    print(one_line(f"Warning: {text}"), file=sys.stderr)


def _consumed_views(file: Path | None) -> Collection[ViewRef]:
    try:
        return read_consumers(file, _warn) if file else ()
    except ValueError as error:
        raise Rejected("invalid_request", f"The consumers file {file} {error}.") from None


def _rules(file: Path | None, tags: Sequence[str]) -> Propagation:
    problems: list[str] = []
    rules = read_rules_file(file, _warn, problems.append).propagation if file else Propagation()
    if problems:
        raise Rejected("invalid_request", f"The rules cannot be used. {'. '.join(problems[:10])}.")
    return replace(rules, tags=tuple(map(compile_typed_pattern, tags))) if tags else rules
