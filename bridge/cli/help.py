"""Groups the commands by task in --help."""

from typing import Any

from typer.core import TyperGroup

TASKS = {
    "Get started": ("demo", "init", "encrypt", "doctor", "adopt"),
    "Fill the catalog": ("plan", "sync", "scan", "jobs", "types"),
    "Run as a service": ("serve", "trigger", "runs", "backup"),
    "Ask questions": ("lineage", "report", "diff"),
    "Keep or move stewards' work": ("restore", "carry", "snapshot", "write-back"),
    "Go elsewhere": ("datahub", "openlineage", "purge"),
    "Develop": ("sandbox",),
}


class CommandsByTask(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for task, names in TASKS.items():
            with formatter.section(task):
                formatter.write_dl([(name.ljust(width), self.commands[name].get_short_help_str(90)) for name in names])
