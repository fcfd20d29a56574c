import os
from collections.abc import Iterator
from pathlib import Path

import click
from msgspec.structs import replace

from abhi import git
from abhi.errors import NotFoundError
from abhi.notes.folder import NAME, folder_at
from abhi.verbs.read.fsck import Checked, Demands, fsck, why_locked
from abhi.workspace.sources import Ref
from waggle_cli.options.common import FINDING, SNAPSHOT, Call, trusting, unlocking, verb
from waggle_cli.payloads import file_payloads
from waggle_cli.render import snapshots
from waggle_cli.render.text import one_line


@click.command()
@click.argument("sources", metavar="[FILE|FOLDER]...", type=SNAPSHOT, nargs=-1)
@click.option("--no-conflicts", is_flag=True, help="An open conflict is a finding.")
@click.option("--contradictions", is_flag=True, help="Two statements that clash are a finding. It loads the model.")
@click.option("--secrets", is_flag=True, help="A credential in any field is a finding.")
@click.option("--allow", metavar="ID", multiple=True, help="A record whose secrets are meant to be there.")
@click.option("--against", metavar="REV", default="", help="For notes: use this commit's policy, as CI should.")
@click.option("--skip-encrypted", is_flag=True, help="Name an encrypted file that cannot be opened, and go on.")
@trusting
@unlocking
@click.option("--format", type=click.Choice(["text", "github"]), default="text", help="`github` prints annotations.")
@click.option("--salvage", is_flag=True, help="Write every intact chunk of one damaged file to -o.")
@click.option("-o", "--output", type=click.Path(), help="Where --salvage writes.")
@verb
def command(
    call: Call,
    sources: tuple[Ref, ...],
    no_conflicts: bool,
    contradictions: bool,
    secrets: bool,
    allow: tuple[str, ...],
    against: str,
    skip_encrypted: bool,
    format: str,
    salvage: bool,
    output: str | None,
) -> int:
    """Check hashes, structure, references and signatures.

    A folder stands for the .abhi files under it, and its .waggle. Notes must also meet the policy in
    .waggle/config.toml. Without a file it checks the database and its history. Exits 1 on any finding.
    """
    if salvage or output:
        if not (salvage and output and len(sources) == 1 and isinstance(sources[0], str)):
            raise click.UsageError("--salvage takes one file, and -o with the file to write")
        return _salvage(call, sources[0], output)
    files = list(dict.fromkeys(file for source in sources for file in _files(source, against)))
    demands = Demands(no_conflicts, secrets, allow, no_contradictions=contradictions, against=against)
    results = [_check(call, file, demands, skip_encrypted=skip_encrypted) for file in files or [None]]
    valid = all(checked.valid for checked in results)
    one = len(results) == 1 and list(sources) in (files, [])
    call.report(
        lambda: (
            file_payloads.fsck(results[0]) if one else {"valid": valid, "files": [*map(file_payloads.fsck, results)]}
        ),
        lambda: (
            line for checked in results for line in (_annotations if format == "github" else snapshots.fsck)(checked)
        ),
    )
    return 0 if valid else FINDING


def _check(call: Call, file: Ref, demands: Demands, *, skip_encrypted: bool) -> Checked:
    if not (skip_encrypted and isinstance(file, str)):
        return fsck(call.workspace, file, demands)
    call.workspace.keys = replace(call.workspace.keys, ask=None)  # a git hook has nobody to ask
    if cause := why_locked(call.workspace, file):
        skipped = f"not checked for damage or secrets, because it is encrypted: {cause}"
        return Checked(input_path=file, valid=True, errors=[], warnings=[skipped], encrypted=True)
    return fsck(call.workspace, file, demands)


def _files(source: Ref, against: str) -> list[Ref]:
    """A file inside a .waggle stands for that folder, which is what pre-commit passes."""
    if not (isinstance(source, str) and source):
        return [source]
    start = Path(source)
    for folder in (start, *start.parents[:2]) if os.path.lexists(start) and start.suffix.lower() != ".abhi" else ():
        if notes := folder_at(folder):
            return [str(notes)]
    if not start.is_dir():
        return [source]
    has_notes = folder_at(start / NAME) and os.path.lexists(start / NAME)
    # A pull request that deletes the whole folder must still answer to the target branch's policy.
    had_notes = against and git.find_object(start, f"{against}:./{NAME}")
    found = (path for path in Path(source).rglob("*.[aA][bB][hH][iI]") if path.is_file())
    files = sorted(str(path) for path in found if ".git" not in path.relative_to(source).parts)
    if files or has_notes or had_notes:
        return [*([str(start / NAME)] if has_notes or had_notes else []), *files]
    raise NotFoundError(f"there is no .abhi file or {NAME} folder under {source}")


def _annotations(checked: Checked) -> Iterator[str]:
    """GitHub Actions workflow commands. Escaping keeps a file's text from starting a command of its own."""

    def escaped(text: str, also: str = "") -> str:
        return "".join(f"%{ord(one):02X}" if one in "%\r\n" + also else one for one in text)

    file = escaped(checked.input_path.replace("\\", "/"), ":,")
    hint = f" ({checked.hint})" if checked.hint else ""
    for level, findings in (("error", checked.errors), ("warning", checked.warnings)):
        for text in findings:
            path = text.partition(": ")[0]  # a finding in a folder of notes starts with its file
            place = escaped(path, ":,") if path.startswith(f"{checked.input_path}/") else file
            yield f"::{level} file={place},title=waggle fsck::{escaped(one_line(text + hint))}"
    if checked.valid and checked.content_hash:
        yield f"ok: {file}"


def _salvage(call: Call, file: str, output: str) -> int:
    from abhi.verbs.read.salvage import salvage
    from waggle_cli.options.exports import to_export

    done = salvage(call.workspace, file, output=to_export(call, output, scope=None))
    lost = done.lost + ([f"{len(done.dropped_edges):,} edges, with their nodes"] if done.dropped_edges else [])
    call.report(
        lambda: file_payloads.written(done.written) | {"lost": done.lost, "dropped_edges": done.dropped_edges},
        lambda: [
            *snapshots.written(done.written),
            *(f"  lost      {one_line(loss)}" for loss in lost or ["no record"]),
        ],
    )
    return FINDING if lost else 0
