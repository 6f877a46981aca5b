"""How the time to read an export grows with its views."""

import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

_READ = """
import resource, sys, time
from pathlib import Path
from bridge.vql.export import read_export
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


def measure_exports():
    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        for views in (1000, 10_000):
            file = Path(folder, f"{views}.vql")
            file.write_text("".join(export_text(views)))
            runs = [subprocess.check_output([sys.executable, "-c", _READ, file]).split() for _ in range(3)]
            assert {int(run[1]) for run in runs} == {views}
            figures[str(views)] = {
                "seconds": round(median(float(run[0]) for run in runs), 2),
                "megabytes": round(max(float(run[2]) for run in runs)),
            }
    return figures | {"times_longer": round(figures["10000"]["seconds"] / figures["1000"]["seconds"], 1)}
