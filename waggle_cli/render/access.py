"""A file's view, readers and signer, for people."""

from collections.abc import Iterator

from msgspec.structs import asdict

from abhi.sharing.access import Access
from abhi.snapshot.summary import View
from waggle_cli.render.text import one_line, paint


def describe(access: Access) -> Iterator[str]:
    """One line for each fact. A plain, unsigned file of everything has none."""
    if access.view != View():
        yield f"view       {view(access.view)}"
    yield from (f"reader     {reader}" for reader in readers(access))
    if signer := access.signer:
        name = one_line(signer.name or signer.key or signer.fingerprint)
        yield f"signer     {name}, {'a trusted key' if signer.trusted else 'a key that is not trusted'}"
    elif access.signed:
        yield "signer     unknown: the signature does not hold"


def readers(access: Access) -> list[str]:
    keys = [f"{reader.name}  {reader.key}".lstrip() for reader in access.readers]
    return ["whoever has the passphrase"] * access.has_passphrase + keys


def changes(old: Access | None, new: Access | None) -> Iterator[str]:
    """The facts that differ between two files, as lines of a diff."""
    if old is None or new is None:
        return
    before, after = list(describe(old)), list(describe(new))
    if old.encrypted != new.encrypted:
        (after if old.encrypted else before).append("reader     anyone: it is not encrypted")
    yield from (paint(f"- {line}", "bold", "red") for line in before if line not in after)
    yield from (paint(f"+ {line}", "bold", "green") for line in after if line not in before)


def view(chosen: View) -> str:
    parts = [f"{name} {value}" for name, value in asdict(chosen).items() if value and isinstance(value, str)]
    parts += [f"no {name}" for name in ("transcripts", "embeddings") if not getattr(chosen, name)]
    return one_line(", ".join(parts + ["reviewed nodes only"] * chosen.for_others))
