import click

from abhi.verbs.imports.capture_switch import folders_off, set_capture
from abhi.verbs.remember.project import list_projects, merge_projects, rename_project
from waggle_cli.options.common import Call, verb
from waggle_cli.render import projects
from waggle_cli.render.text import one_line


@click.group()
def command() -> None:
    """List, rename and merge projects, or turn their capture off.

    A project belongs to a repository, and is named after it. Renames and merges travel to your other machines, and
    `waggle undo` takes them back.
    """


@command.command("list")
@verb
def list_(call: Call) -> None:
    """List the projects, with their sizes, former names and folders."""
    found = list_projects(call.workspace)
    off = folders_off(call.workspace)
    call.report(
        lambda: {"projects": found} | ({"capture_off": off} if off else {}),
        lambda: [*projects.listing(found, call.projects.to_read(None)), *map(_off_in, off)],
    )


@command.command()
@click.argument("folder", type=click.Path(), default=".")
@verb
def off(call: Call, folder: str) -> None:
    """Stop capturing conversations in a repository or folder.

    It holds on this machine, for the repository's clones and for the folders inside. What is said meanwhile is never
    stored by hooks, `observe_conversation` or a later import. Recall, `waggle add` and `store_node` go on.
    """
    done = set_capture(call.workspace, folder, on=False)
    call.report(lambda: done, lambda: [_off_in(done.folder), "`waggle project on` turns it on again."])


@command.command()
@click.argument("folder", type=click.Path(), default=".")
@verb
def on(call: Call, folder: str) -> None:
    """Capture conversations in a repository or folder again, from now on."""
    done = set_capture(call.workspace, folder, on=True)
    lines = [f"Capture {'is on again' if done.changed else 'was not turned off'} for {one_line(done.folder)}."]
    if not call.settings.capture:
        lines.append("WAGGLE_CAPTURE, or `capture` in the settings file, still keeps it off everywhere.")
    call.report(lambda: done, lambda: lines)


def _off_in(folder: str) -> str:
    return f"Capture is off for {one_line(folder)}."


@command.command()
@click.argument("name")
@click.argument("new_name")
@verb
def rename(call: Call, name: str, new_name: str) -> None:
    """Give a project another name.

    The old name goes on working, in commands, files, ignore rules, remotes and keys.
    """
    done = rename_project(call.workspace, name, new_name)
    call.report(lambda: done, lambda: projects.renamed(done))


@command.command()
@click.argument("name")
@click.argument("into")
@verb
def merge(call: Call, name: str, into: str) -> None:
    """Move the project NAME, with its repositories, into the project INTO.

    Wherever INTO is sent, these records go too. What was limited to NAME does not get INTO.
    """
    done = merge_projects(call.workspace, name, into)
    call.report(lambda: done, lambda: projects.merged(done))
