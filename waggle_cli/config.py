"""Settings, each defined once. A flag wins over a WAGGLE_* variable, which wins over the TOML file."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from abhi.crypto.keys import DEFAULT_FOLDER, Keys
from abhi.errors import WaggleError
from abhi.model.kinds import DEFAULT_TENANT
from abhi.verbs.workspace import DEFAULT_DB, Patience, Recalling, Workspace
from waggle_cli import passphrases

CONFIG_FILE = "~/.waggle/config.toml"
EVERY_PROJECT = "*"
# The retention variables of waggle-mcp 0.0.1, each with the values that ask for nothing but our default.
_RETENTION = {
    "WAGGLE_RETENTION_ENABLED": ("", "false", "0", "no", "off"),
    "WAGGLE_RETENTION_DAYS": ("", "90"),
    "WAGGLE_RETENTION_PRUNE_INTERVAL_HOURS": ("", "24"),
}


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
    checkpoint_dir: Annotated[str, about("Where hooks keep checkpoints. Empty: `checkpoints` beside the database.")] = (
        ""
    )
    keys_dir: Annotated[str, about("Your identities, and the keys that you trust.")] = DEFAULT_FOLDER
    passphrase_file: Annotated[
        str, about("A file that holds the passphrase. `WAGGLE_PASSPHRASE` may hold it instead.")
    ] = ""
    trusted_keys: Annotated[str, about("A file of trusted public keys, in place of those in `keys_dir`.")] = ""
    require_signature: Annotated[bool, about("Turn away files that no trusted key signed.")] = False
    recipients: Annotated[str, about("Keys or key names, with commas between, that new files are encrypted to.")] = ""
    db_url: Annotated[str, about("A `postgresql://` URL, used in place of `db_path`. `--db` overrides it.")] = ""
    backend: Annotated[
        Literal["sqlite", "postgres", "neo4j"],
        about("`db_url` alone chooses PostgreSQL. `neo4j` says how to move over."),
    ] = "sqlite"
    api_key_file: Annotated[
        str, about("A file that holds a team server's key, for `clone`. `WAGGLE_API_KEY` may hold it instead.")
    ] = ""

    transport: Annotated[Literal["stdio", "http"], about("How `serve` talks.")] = "stdio"
    http_host: Annotated[str, about("The address that `serve --http` listens on.", min_length=1)] = "127.0.0.1"
    http_port: Annotated[int, about("Its port.", ge=0, le=65535)] = 8080
    public_url: Annotated[str, about("The `https://` address by which clients call it.")] = ""
    allowed_hosts: Annotated[str, about("Further names that it answers to, with commas between.")] = ""
    allowed_origins: Annotated[str, about("Further web origins that may call it, with commas between.")] = ""
    oidc_issuer: Annotated[str, about("The URL of an issuer whose access tokens it accepts beside API keys.")] = ""
    oidc_audience: Annotated[str, about("The audience of those tokens. Empty: `public_url` and then `/mcp`.")] = ""
    rate_limit_rpm: Annotated[int, about("Requests a minute for each key and process. 0: no limit.", ge=0)] = 1200
    write_rate_limit_rpm: Annotated[int, about("Of those, the ones that write. 0: no limit.", ge=0)] = 600
    max_payload_bytes: Annotated[int, about("The largest MCP request over HTTP.", ge=1)] = 4 * 1024 * 1024
    max_concurrent_requests: Annotated[int, about("The calls that one process runs at once.", ge=1)] = 8
    log_level: Annotated[Literal["debug", "info", "warning", "error"], about("Of `serve --http`.")] = "info"

    project: Annotated[str, about("The project of new memories. Empty: the git repository's name. `*`: none.")] = ""
    model: Annotated[str, about("The embedding model. `deterministic` needs no download.")] = "all-MiniLM-L6-v2"
    model_dir: Annotated[str, about("A folder that holds the model's files, in place of the hub.")] = ""
    startup_mode: Annotated[
        Literal["normal", "fast", "strict"],
        about("`normal` loads the model in the background, `fast` uses none, `strict` loads it before the first call."),
    ] = "normal"
    tools: Annotated[Literal["core", "all"], about("The tools that the server lists. Any can be called.")] = "core"
    dedup_threshold: Annotated[
        float, about("The least similarity at which a reworded statement counts as known.", ge=0, le=1)
    ] = 0.88
    enforce_valid_to: Annotated[bool, about("Hide nodes that have ended from searches.")] = True
    recursive_context_enabled: Annotated[bool, about("Let assistants call `build_context`.")] = True
    recursive_context_default_budget: Annotated[int, about("The tokens in a context.", ge=1)] = 1200
    recursive_context_default_depth: Annotated[int, about("The edges that `build_context` follows.", ge=0)] = 2
    recursive_context_max_subqueries: Annotated[int, about("The searches that `build_context` runs.", ge=1)] = 6
    recursive_context_include_evidence: Annotated[bool, about("Let `build_context` quote conversations.")] = True

    def project_for(self, given: str | None, folder: Path | None = None) -> str:
        """The project that a caller means. None is the one that it works in: that of `folder`, or of this process."""
        if given is None and not self.project:
            from waggle_cli.project import of_folder

            return of_folder((folder or Path(os.environ.get("CLAUDE_PROJECT_DIR", ""))).resolve())
        name = self.project if given is None else given
        return "" if name == EVERY_PROJECT else name

    def workspace(self, patience: Patience | None = None, *, download: bool = True) -> Workspace:
        if self.backend == "neo4j":
            raise WaggleError(
                "Waggle has no Neo4j backend",
                "have waggle-mcp 0.0.1 write a backup (its export_graph_backup tool), "
                "unset WAGGLE_BACKEND, then run `waggle pull BACKUP.json`",
            )
        if self.backend == "postgres" and not self.db_url:
            raise WaggleError("PostgreSQL has no address", "set WAGGLE_DB_URL, or unset WAGGLE_BACKEND")
        keys = Keys(
            folder=self.keys_dir,
            passphrase=passphrases.configured(self.passphrase_file),
            trusted_keys=self.trusted_keys or None,
            require_signature=self.require_signature,
        )
        recalling = Recalling(
            model=None if self.startup_mode == "fast" else self.model,
            model_folder=Path(self.model_dir).expanduser() if self.model_dir else None,
            model_cache=_hub_cache(),
            download=download,
            dedup_threshold=self.dedup_threshold,
            enforce_valid_to=self.enforce_valid_to,
            patience=patience or Patience(),
        )
        return Workspace(
            self.db_path,
            author=self.author,
            tenant=self.default_tenant_id,
            keys=keys,
            recalling=recalling,
            url=self.db_url,
        )

    def api_key(self) -> str:
        if not self.api_key_file:
            return os.environ.get("WAGGLE_API_KEY", "").strip()
        try:
            return Path(self.api_key_file).expanduser().read_text(encoding="utf-8-sig").strip()
        except (OSError, UnicodeDecodeError):  # not repeating the name: it may be the key, put there by mistake
            raise WaggleError("cannot read the file that WAGGLE_API_KEY_FILE names as UTF-8 text") from None

    def new_export(self, suffix: str) -> Path:
        """A path that no earlier export has."""
        from datetime import UTC, datetime

        folder = Path(self.export_dir or Path(self.db_path).with_name("exports")).expanduser()
        return folder / f"memory-{datetime.now(UTC):%Y%m%d-%H%M%S}-{os.urandom(3).hex()}{suffix}"


def _hub_cache() -> Path | None:
    """Where the hub's own variables put its cache."""
    if folder := os.environ.get("HF_HUB_CACHE"):
        return Path(folder).expanduser()
    return Path(home, "hub").expanduser() if (home := os.environ.get("HF_HOME")) else None


def variable(name: str) -> str:
    return f"WAGGLE_{name.upper()}"


def refuse_retention_variables() -> None:
    """A policy is kept in the database, so that every process applies the same one."""
    asked = [name for name, idle in _RETENTION.items() if os.environ.get(name, "").strip().lower() not in idle]
    if asked:
        raise WaggleError(
            f"retention is set for each tenant of a team server, and not by {' or '.join(asked)}",
            "unset that, and run `waggle set-retention --tenant-id TENANT --enabled --days N --interval-hours N`",
        )


def load(**flags: Any) -> Settings:
    variables = {name: os.environ.get(variable(name), "").strip() for name in Settings.__struct_fields__}
    given = _from_file() | {name: value for found in (variables, flags) for name, value in found.items() if value}
    if path := flags.get("db_path"):
        if "://" in path:
            raise WaggleError("--db takes the path of a file", "put a URL in WAGGLE_DB_URL, where others cannot see it")
        given |= {"db_url": ""}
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
