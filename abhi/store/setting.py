"""Typed access to the keys of `store.settings`, and the rules that a key can have. `setting_keys` declares them."""

from collections.abc import Callable, Collection, Iterable, Mapping, Set
from typing import Generic, NamedTuple, Protocol, TypeVar

import msgspec

T = TypeVar("T")
U = TypeVar("U")
_FEW = 8


class StoreSettings(Protocol):
    """Small named values: branches, the current branch, remotes."""

    def get(self, name: str) -> str | None: ...

    def under(self, prefix: str) -> dict[str, str]:
        """Return the settings whose name starts with `prefix`, keyed by the rest of the name."""

    def set(self, name: str, value: str | None) -> None: ...

    def get_many(self, names: Iterable[str]) -> dict[str, str]:
        """Return those of these settings that have a value."""

    def set_many(self, values: Mapping[str, str]) -> None: ...


class HasSettings(Protocol):
    """A Store. Its own parts use settings, so this module cannot import that protocol."""

    @property
    def settings(self) -> StoreSettings: ...


class Form(Generic[T]):
    """How a value is written as the text that the table holds."""

    def __init__(self, encode: Callable[[T], str], decode: Callable[[str], T]) -> None:
        self.encode, self.decode = encode, decode


def json_of(shape: type[T]) -> Form[T]:
    return Form(lambda value: msgspec.json.encode(value).decode(), lambda text: msgspec.json.decode(text, type=shape))


TEXT: Form[str] = Form(str, str)
NUMBER: Form[int] = Form(str, int)
BYTES: Form[bytes] = Form(bytes.hex, bytes.fromhex)
WORDS: Form[Set[str]] = Form(lambda words: " ".join(sorted(words)), lambda text: set(text.split()))
JSON: Form[object] = json_of(object)  # of a class from a higher layer, which the key's owner names with `holding`


class OnPurge(NamedTuple):
    """Which of a key's entries a purge changes, and what it leaves of them. The functions get the stored text."""

    with_any_record: bool = False  # every entry, whenever a record is purged
    texts: Callable[[str, str], Iterable[str]] = lambda key, value: ()  # an entry in which the pattern matches one
    leave: Callable[[str], str | None] = lambda value: None  # None deletes the entry


KEEP = OnPurge()


class Rules(NamedTuple):
    purge: OnPurge
    is_cache: bool = False  # gc and every purge delete it
    outlives_restore: bool = False  # a restored backup takes the entries of the database that it replaces
    goes_to_server: bool = False  # migrate-sqlite copies it


class Setting(Generic[T]):
    """A key with one value."""

    def __init__(self, name: str, form: Form[T], rules: Rules) -> None:
        self.name, self.form, self.rules = name, form, rules

    def get(self, store: HasSettings) -> T | None:
        text = store.settings.get(self.name)
        return None if text is None else self.form.decode(text)

    def set(self, store: HasSettings, value: T | None) -> None:
        store.settings.set(self.name, None if value is None else self.form.encode(value))

    def stored(self, store: HasSettings) -> dict[str, str]:
        """The stored text, under an empty key as in a family."""
        text = store.settings.get(self.name)
        return {} if text is None else {"": text}


class SettingFamily(Generic[T]):
    """The keys that start with `name`. Each method's `key` is the rest of one."""

    def __init__(self, name: str, form: Form[T], rules: Rules) -> None:
        self.name, self.form, self.rules = name, form, rules

    def holding(self, shape: type[U]) -> "SettingFamily[U]":
        """The same keys, with their JSON read as this class."""
        return SettingFamily(self.name, json_of(shape), self.rules)

    def below(self, part: str) -> "SettingFamily[T]":
        """The keys that go on with `part` and a slash."""
        return SettingFamily(f"{self.name}{part}/", self.form, self.rules)

    def get(self, store: HasSettings, key: str) -> T | None:
        text = store.settings.get(self.name + key)
        return None if text is None else self.form.decode(text)

    def all(self, store: HasSettings) -> dict[str, T]:
        return {key: self.form.decode(text) for key, text in self.stored(store).items()}

    def among(self, store: HasSettings, keys: Collection[str]) -> dict[str, T]:
        """Those of these keys that are set, for a family that is small. For many keys it is read whole."""
        found = self.stored(store) if len(keys) > _FEW else {key: store.settings.get(self.name + key) for key in keys}
        return {key: self.form.decode(text) for key in (keys if found else ()) if (text := found.get(key)) is not None}

    def get_many(self, store: HasSettings, keys: Iterable[str]) -> dict[str, T]:
        """Those of these keys that are set, each looked up."""
        found = store.settings.get_many(self.name + key for key in keys)
        return {name.removeprefix(self.name): self.form.decode(text) for name, text in found.items()}

    def set(self, store: HasSettings, key: str, value: T | None) -> None:
        store.settings.set(self.name + key, None if value is None else self.form.encode(value))

    def set_many(self, store: HasSettings, values: Mapping[str, T]) -> None:
        store.settings.set_many({self.name + key: self.form.encode(value) for key, value in values.items()})

    def stored(self, store: HasSettings) -> dict[str, str]:
        """The stored text of each key."""
        return store.settings.under(self.name)
