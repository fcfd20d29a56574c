"""Settings, each defined once. A flag wins over a WAGGLE_* variable, which wins over the TOML file."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from abhi.crypto.keys import DEFAULT_FOLDER, Keys
from abhi.errors import WaggleError
from abhi.model.kinds import DEFAULT_TENANT
from abhi.verbs.workspace import DEFAULT_DB, Workspace
from waggle_cli import passphrases

CONFIG_FILE = "~/.waggle/config.toml"


def about(description: str, **limits: Any) -> Meta:
    return Meta(description=description, **limits)


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    db_path: Annotated[str, about("The database. `--db` overrides it.")] = DEFAULT_DB
    author: Annotated[str, about("The name on your edits and commits. Empty: user@host.")] = ""
    default_tenant_id: Annotated[str, about("Any other tenant has a database of its own, beside `db_path`.")] = (
        DEFAULT_TENANT
    )
    export_dir: Annotated[
        str, about("Where a file goes when no path is given. Empty: `exports` beside the database.")
    ] = ""
    keys_dir: Annotated[str, about("Your identities, and the keys that you trust.")] = DEFAULT_FOLDER
    passphrase_file: Annotated[
        str, about("A file that holds the passphrase. `WAGGLE_PASSPHRASE` may hold it instead.")
    ] = ""
    trusted_keys: Annotated[str, about("A file of trusted public keys, in place of those in `keys_dir`.")] = ""
    require_signature: Annotated[bool, about("Turn away files that no trusted key signed.")] = False
    recipients: Annotated[str, about("Keys or key names, with commas between, that new files are encrypted to.")] = ""
    backend: Annotated[Literal["sqlite", "neo4j"], about("Only `sqlite` runs; `neo4j` says how to move over.")] = (
        "sqlite"
    )
    transport: Annotated[Literal["stdio", "http"], about("How `serve` talks. Only `stdio` runs.")] = "stdio"

    def workspace(self) -> Workspace:
        if self.backend == "neo4j":
            raise WaggleError(
                "Waggle has no Neo4j backend",
                "have waggle-mcp 0.0.1 write a backup (its export_graph_backup tool), "
                "unset WAGGLE_BACKEND, then run `waggle pull BACKUP.json`",
            )
        keys = Keys(
            folder=self.keys_dir,
            passphrase=passphrases.configured(self.passphrase_file),
            trusted_keys=self.trusted_keys or None,
            require_signature=self.require_signature,
        )
        return Workspace(self.db_path, author=self.author, tenant=self.default_tenant_id, keys=keys)

    def new_export(self, suffix: str) -> Path:
        """A path that no earlier export has."""
        from datetime import UTC, datetime

        folder = Path(self.export_dir or Path(self.db_path).with_name("exports")).expanduser()
        return folder / f"memory-{datetime.now(UTC):%Y%m%d-%H%M%S}-{os.urandom(3).hex()}{suffix}"


def variable(name: str) -> str:
    return f"WAGGLE_{name.upper()}"


def load(**flags: Any) -> Settings:
    variables = {name: os.environ.get(variable(name), "").strip() for name in Settings.__struct_fields__}
    given = _from_file() | {name: value for found in (variables, flags) for name, value in found.items() if value}
    try:
        return msgspec.convert(_lowered(given), Settings, strict=False)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at `$.")
        name = place.rstrip("`")
        where = variable(name) if variables.get(name) else f"{name or 'a setting'} in {config_path()}"
        raise WaggleError(f"{where} is not valid: {cause}", "docs/settings.md lists the settings") from None


def config_path() -> Path:
    return Path(os.environ.get("WAGGLE_CONFIG") or CONFIG_FILE).expanduser()


def _from_file() -> dict[str, Any]:
    path = config_path()
    if not path.exists():
        return {}
    import tomllib

    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise WaggleError(f"cannot read {path}: {error}") from None


def _lowered(given: dict[str, Any]) -> dict[str, Any]:
    """A choice among words ignores letter case."""
    choices = {name for name, hint in Settings.__annotations__.items() if "Literal" in repr(hint.__origin__)}
    return {name: str(value).lower() if name in choices else value for name, value in given.items()}
