from typing import Any

import click

from abhi.interop.bundle import Style
from abhi.verbs.exports.context_bundle import Format, Selection, export_bundle
from waggle_cli.options import recall
from waggle_cli.options.common import Call, verb
from waggle_cli.options.exports import choosing, redacting, to_export
from waggle_cli.render import exchange

_USUAL = Selection()


@click.command()
@click.option("-o", "--output", type=click.Path(allow_dash=True), help="The file, or - to print it.")
@click.option(
    "--format",
    type=click.Choice(["markdown", "json", "both"], case_sensitive=False),
    help="By default the file's .md or .json decides, and any other name gets both.",
)
@click.option("--query", default="", help="Bundle what this search finds.")
@click.option(
    "--mode",
    type=click.Choice(["prime", "query", "graph"], case_sensitive=False),
    help="What a new conversation should know (the default), what --query finds, or all that fits.",
)
@recall.budget(_USUAL.token_budget, "The most tokens in each file.")
@click.option(
    "--max-nodes", type=click.IntRange(1), default=_USUAL.max_nodes, show_default=True, help="The most nodes."
)
@click.option("--max-depth", type=click.IntRange(0), default=_USUAL.max_depth, help="The edges that a search follows.")
@click.option(
    "--retrieval-mode",
    type=click.Choice(["graph", "verbatim", "hybrid"], case_sensitive=False),
    default=_USUAL.retrieval_mode,
    help="Search nodes (the default), turns, or both.",
)
@click.option("--include-edges/--no-include-edges", "edges", default=True, help="Whether edges go in.")
@click.option("--include-timestamps/--no-include-timestamps", "timestamps", default=True, help="Whether times do.")
@click.option(
    "--include-source-prompt/--no-include-source-prompt",
    "source_prompt",
    default=False,
    help="Whether the prompts that nodes came from do. By default not.",
)
@click.option(
    "--audience",
    type=click.Choice(["llm", "human"], case_sensitive=False),
    default="llm",
    help="`llm`, the default, adds a notice that memory is data.",
)
@choosing
@redacting
@click.option("--overwrite", is_flag=True, help="Replace a redacted file without its patterns.")
@verb
def command(call: Call, output: str | None, format: Format | None, **options: Any) -> None:
    """Write some memory as Markdown or JSON, to paste into any assistant."""
    selection = Selection(**{name: options.pop(name) for name in Selection.__struct_fields__})
    style = Style(**{name: options.pop(name) for name in Style.__struct_fields__})
    export = to_export(call, output or str(call.settings.new_export("")), **options)
    done = export_bundle(call.workspace, export, selection, format=format, style=style)
    call.report(lambda: done, lambda: exchange.bundle(done))
