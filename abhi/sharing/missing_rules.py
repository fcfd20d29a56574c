"""Noticing that an .abhiignore has gone, as it does with its clone or with a change of git branch.

What it kept back would leave with the next push, so automatic pushes wait until it returns or the user pushes.
"""

from pathlib import Path

from abhi import canonical
from abhi.history import ignored_turns
from abhi.store.protocol import Store
from abhi.store.setting_keys import RULE_DIGESTS
from abhi.views import ignore


def remember(store: Store, *, forget_missing: bool = False) -> None:
    """Note a digest of each file of rules that applies to pushes."""
    earlier = RULE_DIGESTS.all(store)
    now = {canonical.fingerprint(bytes(path)): digest for path, digest in _present(store).items()}
    changed = {key: digest for key, digest in now.items() if earlier.get(key) != digest}
    gone = earlier.keys() - now.keys() if forget_missing else set()
    if changed or gone:
        with store.writing():
            RULE_DIGESTS.set_many(store, changed)
            for key in gone:
                RULE_DIGESTS.set(store, key, None)


def missing(store: Store) -> list[Path]:
    """The files of rules that have gone. One whose rules another file has, as in another work tree, does not count."""
    earlier, present = RULE_DIGESTS.all(store), _present(store)
    return [
        path
        for path in _paths(store)
        if path not in present and earlier.get(canonical.fingerprint(bytes(path))) not in (None, *present.values())
    ]


def _paths(store: Store) -> list[Path]:
    return [folder / ignore.FILE_NAME for folder in ignored_turns.rule_folders(store, "remote")]


def _present(store: Store) -> dict[Path, str]:
    return {path: canonical.fingerprint(path.read_bytes()) for path in _paths(store) if path.is_file()}
