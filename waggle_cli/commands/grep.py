from collections.abc import Iterator

import click

from abhi.verbs.read.grep import Found, grep, query
from abhi.workspace.sources import Ref
from waggle_cli.options.common import FINDING, SNAPSHOT, Call, colour, unlocking, verb
from waggle_cli.payloads import file_payloads
from waggle_cli.render import records
from waggle_cli.render.text import one_line, paint


@click.command()
@click.argument("pattern")
@click.argument("sources", metavar="[SNAPSHOT]...", type=SNAPSHOT, nargs=-1)
@click.option("-i", "--ignore-case", is_flag=True, help="Ignore letter case.")
@click.option("-F", "--fixed-strings", "fixed", is_flag=True, help="PATTERN is plain text.")
@click.option("-c", "--count", is_flag=True, help="Only count the records that match.")
@click.option("--as-query", is_flag=True, hidden=True)
@colour
@unlocking
@verb
def command(
    call: Call, pattern: str, sources: tuple[Ref, ...], ignore_case: bool, fixed: bool, count: bool, as_query: bool
) -> int:
    """Search labels, content, tags and turns.

    PATTERN is a Python regular expression, matched line by line. Exits 1 if nothing matches.
    """
    results = [
        query(call.workspace, pattern, source)
        if as_query
        else grep(call.workspace, pattern, source, ignore_case=ignore_case, fixed=fixed)
        for source in sources or [None]
    ]
    call.report(lambda: file_payloads.grep(results), lambda: _lines(results, count=count))
    return 0 if any(found.hits for found in results) else FINDING


def _lines(results: list[Found], *, count: bool) -> Iterator[str]:
    for found in results:
        prefix = paint(f"{one_line(found.input_path)}:", "magenta") if len(results) > 1 else ""
        if count:
            yield f"{prefix}{len({(hit.kind, hit.id) for hit in found.hits})}"
        else:
            yield from (records.hit(hit, prefix) for hit in found.hits)
