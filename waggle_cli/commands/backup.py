from collections.abc import Iterator

import click

from abhi.verbs.protect import backup
from waggle_cli import config
from waggle_cli.options import keys
from waggle_cli.options.common import Call, unlocking, verb
from waggle_cli.render.text import count, moment, one_line


@click.group()
def command() -> None:
    """Back up the whole memory, or restore a backup.

    A backup holds what no other file does: private records, history, branches, settings and remotes' keys.
    """


@command.command()
@click.argument("output", metavar="FILE|FOLDER", type=click.Path(), callback=keys.refuse_empty)
@click.option("--encrypt", is_flag=True, help="Encrypt to a passphrase.")
@click.option(
    "--recipient",
    "recipients",
    metavar="KEY",
    multiple=True,
    callback=keys.refuse_empty,
    help="Encrypt to a public key, or a key's name.",
)
@unlocking
@click.option("--overwrite", is_flag=True, help="Replace the file if it exists.")
@click.option("--allow-git", is_flag=True, help="Write it unencrypted even inside a git work tree.")
@verb
def create(call: Call, output: str, encrypt: bool, recipients: tuple[str, ...], **options: bool) -> None:
    """Write the whole memory to one file.

    In a folder, the file gets a dated name. Assistants may go on using the memory meanwhile.
    """
    if output == "-":
        raise click.UsageError("a backup goes to a file, so that `purge` can name it")
    encrypt = encrypt or "passphrase" in keys.chosen()
    done = backup.backup(
        call.workspace, output, encrypt=encrypt, recipients=recipients, config=config.config_path(), **options
    )
    held = (
        f"{count(done.node_count, 'node')} and {count(done.transcript_count, 'turn')} ({done.private_count:,} private)"
    )
    call.report(
        lambda: done,
        lambda: [
            f"Backed up {held} and {count(done.commit_count, 'commit')} to {one_line(done.output_path)}",
            "It is encrypted. Keep its passphrase or key somewhere other than this machine."
            if done.encrypted
            else "It is not encrypted: whoever reads it has your private text and your remotes' keys.",
        ],
    )


@command.command()
@click.argument("source", metavar="FILE", type=click.Path(), callback=keys.refuse_empty)
@unlocking
@verb
def restore(call: Call, source: str) -> None:
    """Put a backup in the place of this memory.

    The database that it replaces is kept beside it. What was purged or made private since the backup stays so.
    """
    done = backup.restore_backup(call.workspace, source, config=config.config_path())
    call.report(lambda: done, lambda: map(one_line, _restored(done)))


def _restored(done: backup.RestoredBackup) -> Iterator[str]:
    made = f", made {moment(done.created)}" if done.created else ""
    held = f"{count(done.node_count, 'node')} and {count(done.transcript_count, 'turn')}"
    yield f"Restored {held} from {done.input_path}{made}"
    if done.purged_again is None:
        yield "The old database is damaged. Purge again, and mark private again, whatever you have since the backup."
    if done.purged_again:
        yield f"Purged {count(done.purged_again, 'record')} again, as you have since the backup."
    yield from (f"Wrote {path}" for path in done.files_written)
    yield from (f"Kept {path}, which differs from the backup's." for path in done.files_kept)
    if done.previous_database:
        yield f"The database that it replaced is now {done.previous_database}"
        yield "`waggle pull` that file to merge its newer work, or `waggle backup restore` it to go back."
