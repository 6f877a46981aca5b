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
        pytest.param(f"{OLD}DROP VIEW apart;", [], 0, id="harmless"),
        pytest.param(f"{OLD}DROP VIEW apart;", ["--fail-on", "removals"], 3, id="strict"),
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


def test_exports_that_are_not_utf_8_are_compared_only_once_their_encoding_is_named(tmp_path):
    (tmp_path / "old.vql").write_text(OLD, "cp1252")
    (tmp_path / "new.vql").write_text(OLD + 'CREATE VIEW "größe" AS SELECT id FROM a;', "cp1252")

    refused = command("diff", "old.vql", "new.vql", cwd=tmp_path)
    assert refused.returncode == 2
    assert f"Line {OLD.count(chr(10)) + 1} is not valid utf-8. Save it as UTF-8, or set --encoding" in refused.stderr

    accepted = command("diff", "old.vql", "new.vql", "--encoding", "windows-1252", "--json", cwd=tmp_path)
    assert accepted.returncode == 0
    assert json.loads(accepted.stdout)["changes"][0]["path"] == ["shop", "größe"]


@pytest.mark.parametrize("label", ["ansi", "", "größe"])
def test_an_unknown_encoding_is_refused_with_examples(tmp_path, label):
    refused = diff(tmp_path, OLD, "--encoding", label)
    assert refused.returncode == 2
    assert "'--encoding': It must be an encoding such as utf-8" in refused.stderr
