from typing import Any

import click

from abhi.verbs.exports.graphml import export_graphml
from waggle_cli.options.common import Call, verb
from waggle_cli.options.exports import choosing, redacting, to_export
from waggle_cli.render import exchange


@click.command()
@click.option("-o", "--output", type=click.Path(allow_dash=True), help="The file to write, or - for standard output.")
@choosing
@redacting
@click.option("--overwrite", is_flag=True, help="Replace a redacted file without its patterns.")
@verb
def command(call: Call, output: str | None, **options: Any) -> None:
    """Write nodes and edges as GraphML, for Neo4j and Gephi."""
    output = output or str(call.settings.new_export(".graphml"))
    done = export_graphml(call.workspace, to_export(call, output, **options))
    call.report(lambda: done, lambda: exchange.graph_written(done))
