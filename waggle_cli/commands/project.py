import click

from abhi.verbs.remember.project import list_projects, merge_projects, rename_project
from waggle_cli.options.common import Call, verb
from waggle_cli.render import projects


@click.group()
def command() -> None:
    """List, rename and merge projects.

    A project belongs to a repository, and is named after it. Renames and merges travel to your other machines, and
    `waggle undo` takes them back.
    """


@command.command("list")
@verb
def list_(call: Call) -> None:
    """List the projects, with their sizes, former names and folders."""
    found = list_projects(call.workspace)
    call.report(lambda: {"projects": found}, lambda: projects.listing(found, call.projects.to_read(None)))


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
