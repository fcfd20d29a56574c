"""Print what Waggle makes of real transcripts, for a reader to label.

    python -m benchmarks.capture FOLDER [--turn-characters 600]

Each transcript goes into a memory of its own. For each, this prints the user's turns, the statements learnt from each
turn, the notes of work, and the brief that would open the next conversation. A labeller marks the durable things in
the turns, and whether each statement, note and entry of a brief is worth keeping.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

from abhi.errors import WaggleError
from abhi.model import turn_metadata
from abhi.model.kinds import NODES, TURNS
from abhi.model.review import WORK
from abhi.recall.index import Scope
from abhi.verbs.imports.import_paths import import_paths
from abhi.verbs.recall.context import prime_context
from abhi.verbs.remember.store_statements import cited_turns
from abhi.workspace.workspace import Workspace


def report(workspace: Workspace, turn_characters: int, counts: Counter[str]) -> None:
    graph, listing = workspace.store.graph, workspace.store.listing
    nodes = sorted(graph.visible(NODES, listing.node_ids(Scope())).values(), key=lambda node: node.created)
    notes = [node for node in nodes if node.fields["node_type"] == WORK]
    statements = [node for node in nodes if node not in notes]
    links = listing.edge_summaries([node.id for node in statements], ["depends_on"])
    turns = [turn for turn in graph.visible(TURNS, listing.turn_ids(Scope())).values() if turn.fields["role"] == "user"]
    for turn in sorted(
        turns, key=lambda turn: (turn.fields.get("session_id"), turn_metadata.index(turn), turn.created)
    ):
        text = " ⏎ ".join(turn.text.splitlines())
        cut = f" … ({len(text)} characters)" if len(text) > turn_characters else ""
        print(f"TURN ({turn_metadata.read(turn, turn_metadata.ORIGIN) or 'typed'}): {text[:turn_characters]}{cut}")
        for node in (node for node in statements if turn.id in cited_turns(node)):
            kind = "reason" if any(link.target_id == node.id for link in links) else node.fields["node_type"]
            ends = f", until {node.fields['valid_to'][:10]}" if "valid_to" in node.fields else ""
            print(f"    STATEMENT ({kind}{ends}) [{node.fields['label']}] {node.text}")
    for note in notes:
        print(f"NOTE [{note.fields['label']}]", *note.text.splitlines(), sep="\n    ")
    print("BRIEF", *prime_context(workspace).text.splitlines()[1:], sep="\n    ")
    counts.update(transcripts=1, turns=len(turns), statements=len(statements), notes=len(notes))


def main() -> None:
    parser = argparse.ArgumentParser(description="Print what Waggle makes of each transcript in a folder.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--turn-characters", type=int, default=600, help="where to cut a long turn")
    arguments = parser.parse_args()
    counts: Counter[str] = Counter()
    for path in sorted(path for path in arguments.folder.rglob("*") if path.is_file()):
        print(f"\n===== {path.relative_to(arguments.folder)}")
        with tempfile.TemporaryDirectory() as folder, Workspace(Path(folder) / "memory.db") as workspace:
            try:
                import_paths(workspace, [path])
            except WaggleError as error:
                print(f"not read: {error}")
                continue
            report(workspace, arguments.turn_characters, counts)
    print("\n" + ", ".join(f"{count} {name}" for name, count in counts.items()))


if __name__ == "__main__":
    main()
