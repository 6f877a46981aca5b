"""`diff` reports the changes between two exports by its exit code and in each format."""

import json

import pytest

from tests.support.diffs import OLD, WITHOUT_X
from tests.support.world import command


def diff(folder, new, *arguments):
    (folder / "old.vql").write_text(OLD, "utf-8")
    (folder / "new.vql").write_text(new, "utf-8")
    return command("diff", "old.vql", "new.vql", *arguments, cwd=folder)


@pytest.mark.parametrize(
    ("new", "arguments", "code"),
    [
        pytest.param(OLD, ["--fail-on", "changes"], 0, id="same"),
        pytest.param(f"{OLD}DROP VIEW report;", [], 0, id="harmless"),
        pytest.param(f"{OLD}DROP VIEW report;", ["--fail-on", "removals"], 3, id="strict"),
        pytest.param(WITHOUT_X, [], 3, id="breaking"),
        pytest.param(f"{OLD}CREATE VIEW v AS;", [], 1, id="unsure"),
        pytest.param("", [], 2, id="empty"),
    ],
)
def test_the_exit_code_suits_a_pull_request_check(tmp_path, new, arguments, code):
    assert diff(tmp_path, new, *arguments).returncode == code


def test_each_format_names_what_breaks_and_where(tmp_path):
    assert "! breaks       shop.shown  (new.vql, line 17)" in diff(tmp_path, WITHOUT_X).stdout
    found = json.loads(diff(tmp_path, WITHOUT_X, "--json").stdout)
    assert (found["status"], found["breaks"][0]["line"], found["breaks"][0]["columns"]) == ("breaks", 17, ["big"])
    assert (
        "| `shop.report` | `it reads shop.shown, which breaks` | `big` |"
        in diff(tmp_path, WITHOUT_X, "--format", "markdown").stdout
    )


def test_names_stay_text_in_markdown_and_the_comment_fits_a_pull_request(tmp_path):
    from markdown_it import MarkdownIt

    name = "`|<img src=x> @all [a](b) \x1b[2J"
    many = "".join(f"CREATE VIEW v{number} AS SELECT x FROM a;" for number in range(3000))
    text = diff(tmp_path, f'{OLD}CREATE VIEW "{name}" AS SELECT x FROM a;{many}', "--format", "markdown").stdout
    page = MarkdownIt("commonmark").enable("table").render(text)
    assert r"<td><code>shop.`|&lt;img src=x&gt; @all [a](b) \x1b[2J</code></td>" in page
    assert (len(text) < 65_536, "more, which the other formats list" in text) == (True, True)
