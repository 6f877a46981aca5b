"""How the time to read an export grows with its views."""

import cProfile
import pstats
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean, median

from bridge.sources.vql.export import read_export

_READ = """
import resource, sys, time
from pathlib import Path
from bridge.sources.vql.export import read_export
start = time.perf_counter()
export = read_export(Path(sys.argv[1]))
assert not export.problems
print(time.perf_counter() - start, len(export.details), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""


def export_text(views, columns=20):
    """Half are base views. Each of the others joins a base view to the one before it, so lineage runs deep."""
    names = [f"c{number}" for number in range(columns)]
    yield "CREATE DATABASE d; CONNECT DATABASE d; CREATE DATASOURCE JDBC ds DATABASEURI = 'jdbc:postgresql://h/d';\n"
    for number in range(views // 2):
        schema = ", ".join(
            f"{name} = '{name}' :'java.lang.String' (OPT) (sourcetypeid='12') SORTABLE" for name in names
        )
        fields = ", ".join(f"{name}:text (sourcetypeid = '12', description = 'About {name}')" for name in names)
        picked = ", ".join(
            f"concat(l.{n}, r.{n}) AS {n}" if i % 4 == 0 else f"l.{n} AS {n}" for i, n in enumerate(names)
        )
        other = f"v{number - 1}" if number else "b0"
        yield f"CREATE WRAPPER JDBC b{number} DATASOURCENAME=ds RELATIONNAME='t{number}' OUTPUTSCHEMA ({schema});\n"
        yield f"CREATE TABLE b{number} I18N us_pst ({fields}) ADD SEARCHMETHOD m (WRAPPER (jdbc b{number}));\n"
        yield f"CREATE VIEW v{number} AS SELECT {picked} FROM b{number} l INNER JOIN {other} r ON l.c0 = r.c0;\n"


def _read(file, views):
    seconds, views_read, megabytes = subprocess.check_output([sys.executable, "-c", _READ, file]).split()
    assert int(views_read) == views
    return float(seconds), float(megabytes)


def _calls(file):
    """Counts function calls, which measure the work regardless of other load on the machine."""
    profile = cProfile.Profile()
    profile.runcall(read_export, file)
    return pstats.Stats(profile).total_calls


def measure_exports():
    """A shared machine's speed drifts, so each large read is compared with the ten small ones around it."""
    with tempfile.TemporaryDirectory() as folder:
        files = {views: Path(folder, f"{views}.vql") for views in (1000, 10_000)}
        for views, file in files.items():
            file.write_text("".join(export_text(views)))
        small, large = [[_read(files[1000], 1000) for _ in range(5)]], []
        for _ in range(5):
            large.append(_read(files[10_000], 10_000))
            small.append([_read(files[1000], 1000) for _ in range(5)])
        more_calls = round(_calls(files[10_000]) / _calls(files[1000]), 2)
    ratios = [
        round(seconds / mean(small_seconds for small_seconds, _ in before + after), 1)
        for (seconds, _), before, after in zip(large, small, small[1:], strict=False)
    ]
    figures = {
        str(views): {
            "seconds": round(median(seconds for seconds, _ in runs), 2),
            "megabytes": round(max(megabytes for _, megabytes in runs)),
        }
        for views, runs in ((1000, [run for group in small for run in group]), (10_000, large))
    }
    return figures | {"times_longer": median(ratios), "rounds": ratios, "times_the_calls": more_calls}
