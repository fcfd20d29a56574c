"""Which view an output has, and the mistakes in choosing one that would go unnoticed."""

from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec.structs import asdict, replace

from abhi import times
from abhi.errors import WaggleError
from abhi.file.source import Source
from abhi.snapshot.summary import View
from abhi.snapshot.survey import sound_survey
from abhi.verbs.export import Export
from abhi.verbs.sharing import NAMES
from abhi.views.redaction import MARK

_LISTED = 8


def chosen_view(export: Export, source: Source, existing: Source | None) -> View:
    """The view of the file that is replaced, with what the export says in place of its parts."""
    kept = existing.view if existing else View()
    if export.everything:
        kept = View(transcripts=kept.transcripts, embeddings=kept.embeddings)
    given = {name: value for name in asdict(kept) if (value := getattr(export, name)) is not None}
    if given.get("since"):
        given["since"] = times.parse(given["since"])
    if existing and source.is_database and any(MARK in getattr(kept, name) for name in NAMES if name not in given):
        raise WaggleError(
            f"the view of {existing.name} is redacted, so it cannot be kept", "give it again, as with --project"
        )
    return replace(kept, **given)


def check_empty_output(export: Export, source: Source, existing: Source | None) -> None:
    """An output may be empty, but not for `Shop` in place of `shop`, or for a view that was kept unawares."""
    if wanted := export.project:
        projects = sound_survey(source.snapshot()).summary.projects
        alike = [name for name in projects if name.casefold().strip() == wanted.casefold().strip()]
        if alike and wanted not in alike:
            raise WaggleError(f"there is no project called {wanted!r}", f"did you mean {alike[0]!r}?")
    if existing and not export.everything:
        view = existing.view
        given = {name: value for name in NAMES if (value := getattr(export, name)) is not None}
        kept = [f"{name} {getattr(view, name)}" for name in NAMES if getattr(view, name) and name not in given]
        if kept and any(value != getattr(view, name) for name, value in given.items()):
            raise WaggleError(
                f"{existing.name} would be empty, because it keeps its view: {', '.join(kept)}",
                "add --scope all to drop that view, or choose another path",
            )


def check_git_work_tree(path: Path, projects: Collection[str], input_files: Sequence[Path]) -> None:
    """Several projects enter a work tree only on request, unless they come from files that are in it already."""
    top = next((folder for folder in path.resolve().parents if (folder / ".git").exists()), None)
    already_there = input_files and all(top in file.resolve().parents for file in input_files)
    if top and len(projects) > 1 and not already_there:
        names = ", ".join(name or "(no project)" for name in sorted(projects)[:_LISTED])
        raise WaggleError(
            f"{path} is inside a git work tree, and would hold {len(projects)} projects: {names}",
            "choose one with --project, or give --scope all",
        )
