import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click
from msgspec.structs import replace

from abhi.verbs import health
from waggle_cli.options import FINDING, Call, verb
from waggle_cli.render.text import one_line, paint


def checks(call: Call) -> dict[str, health.Check]:
    """The library's checks. Those of clients and hooks, which need the settings, belong here too."""
    return health.CHECKS


@click.command()
@click.option("--fix", is_flag=True, help="Fetch the model, and embed and index what is missing or stale.")
@verb
def command(call: Call, fix: bool) -> int:
    """Check that memory and its search work."""
    call.workspace.recalling = replace(call.workspace.recalling, download=fix)
    found = health.doctor(call.workspace, fix=fix, checks=checks(call).items(), progress=_bar)
    call.report(lambda: found, lambda: _describe(found))
    return 0 if found.ok else FINDING


@contextmanager
def _bar(what: str, total: int) -> Iterator[health.Advance]:
    with click.progressbar(length=total, label=what, file=sys.stderr, hidden=not sys.stderr.isatty()) as bar:
        yield bar.update


def _describe(found: health.Health) -> Iterator[str]:
    for finding in found.findings:
        verdict = paint("ok  ", "green") if finding.ok else paint("FAIL", "red")
        yield f"{verdict}  {finding.check}: {one_line(finding.message)}"
        if finding.hint:
            yield f"      {one_line(finding.hint)}"
