import click

from abhi.workspace.sources import Ref
from waggle_cli.options.common import SNAPSHOT, Call, trusting, unlocking, verb
from waggle_cli.render import repo


@click.group()
def command() -> None:
    """Keep a team's memory in the repository, as notes that follow git."""


@command.command()
@click.option("--from", "source", type=SNAPSHOT, metavar="FILE", help="Make this memory file's nodes the first notes.")
@click.option("--project", help="With --from: the file's project to take, if it is not this repository's.")
@click.option("--decrypt", is_flag=True, help="With --from: write an encrypted file's nodes as plain text.")
@click.option("--force", is_flag=True, help="With --from: write them even with secrets in them.")
@unlocking
@trusting
@verb
def init(call: Call, source: Ref, project: str | None, decrypt: bool, force: bool) -> None:
    """Make the .waggle folder, and set up git's merge driver for its notes.

    Teammates need not run it. One who had pulled the team's old file runs it once with --from, which marks their own
    copies as moved.
    """
    from abhi.verbs.repo.init import repo_init
    from waggle_cli import git_setup

    if source is None and (project or decrypt or force):
        raise click.UsageError("--project, --decrypt and --force go with --from")
    done = repo_init(call.workspace, source, project=project, decrypt=decrypt, force=force)
    git_setup.install_for_notes(done.folder)
    call.report(lambda: done, lambda: repo.initialised(done))


@command.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--force", is_flag=True, help="Add them even with secrets in them.")
@verb
def add(call: Call, ids: tuple[str, ...], force: bool) -> None:
    """Move nodes from your own memory into the repository's notes.

    From then on the file is the node: commit it with the change that it belongs to. Without an ID, it asks about each
    of the project's reviewed nodes, or outside a terminal lists them.
    """
    from abhi.verbs.repo.add import repo_add, repo_candidates
    from waggle_cli.review_session import is_terminal

    if not ids:
        nodes = repo_candidates(call.workspace)
        if call.as_json or not (nodes and is_terminal()):
            call.report(lambda: {"candidates": nodes}, lambda: repo.candidates(nodes))
            return
        chosen = []
        for place, node in enumerate(nodes, start=1):
            click.echo("\n".join([f"\n{place} of {len(nodes)}", *repo.whole(node)]))
            answer = click.prompt(
                "Add it? Yes, no or quit", type=click.Choice("ynq", case_sensitive=False), default="n"
            )
            if answer == "q":
                break
            chosen += [node] if answer == "y" else []
        if not chosen:
            click.echo("Nothing was added.")
            return
        done = repo_add(call.workspace, *(node.id for node in chosen), force=force, as_shown=chosen)
    else:
        done = repo_add(call.workspace, *ids, force=force)
    call.report(lambda: done, lambda: repo.added(done))


@command.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@verb
def remove(call: Call, ids: tuple[str, ...]) -> None:
    """Take nodes out of the repository's notes, back into your own memory.

    It also takes back a node that you moved and that this work tree lacks, as after a rejected pull request.
    `waggle rm` deletes a note without keeping it.
    """
    from abhi.verbs.repo.remove import repo_remove

    done = repo_remove(call.workspace, *ids)
    call.report(lambda: done, lambda: repo.removed(done))


@command.command()
@verb
def status(call: Call) -> None:
    """Count the notes, and list the broken, the uncommitted and the missing ones."""
    from abhi.verbs.repo.status import repo_status

    found = repo_status(call.workspace)
    call.report(lambda: found, lambda: repo.status(found))
