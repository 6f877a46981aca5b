"""An export's encoding and line ends do not change what is read."""

import pytest

from bridge.sources.vql.export import read_export
from tests.support.exports import SHOP


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_an_export_reads_the_same_however_it_was_saved(tmp_path, encoding, line_end):
    text = f"# Año\n{SHOP}CREATE VIEW \"Año\" DESCRIPTION = 'Két\nsor' AS SELECT x FROM a;"
    (tmp_path / "a.vql").write_bytes(text.encode())
    (tmp_path / "b.vql").write_bytes(text.replace("\n", line_end).encode(encoding))
    named = {"utf-16-le": "utf-16le", "utf-16-be": "utf-16be", "cp1252": "windows-1252"}.get(encoding, "utf-8")
    assert read_export(tmp_path / "b.vql", encoding=named).databases == read_export(tmp_path / "a.vql").databases
