"""What Waggle must know about a client. `catalog` holds the rows, and `Machine.paths` explains their folder names."""

from typing import Any, Literal

from msgspec import Struct


class Hooks(Struct, frozen=True, kw_only=True):
    """Where a client's hooks are configured, and how they talk."""

    file: str
    events: dict[str, str]  # Waggle's hook for each of the client's events
    # grouped: {EVENT: [{"hooks": [HANDLER]}]}; flat: {EVENT: [HANDLER]}; plugin: a JavaScript module
    layout: Literal["grouped", "flat", "plugin"] = "grouped"
    # line: a command line for the system's shell; exec: a program and its arguments; either: the client takes both
    command_form: Literal["line", "exec", "either"] = "line"
    handler_fields: dict[str, str | int]  # the timeout is a backstop: hooks keep to half of it
    event_fields: dict[str, dict[str, int]] = {}  # where one event's handler differs
    matchers: dict[str, str] = {}
    off_switch: tuple[tuple[str, ...], bool] | None = None  # a key in `file`, and the value that stops all hooks
    trust_table: tuple[str, ...] = ()  # the table of the client's config that lists the hooks its user has trusted

    answer: Literal["claude", "cursor", "copilot"] = "claude"
    input_mark: str = ""  # a field that only this client sends, by which it is known when it runs another's hooks
    folder_variable: str = ""  # holds the project's folder, where `cwd` is missing or follows `cd`
    transcripts: tuple[str, ...] = ()  # where to look when an event names none
    resumes_with_brief: bool = False  # a resumed conversation still holds the brief
    brief_with_prompt: bool = False  # the brief goes with the first prompt, and nothing at the start
    untimed_turns: bool = False  # its transcript has no times, so turns must be dated as they are said
    headless_flags: tuple[str, ...] = ()  # mark a script's run, where the transcript does not


class ClientSetting(Struct, frozen=True):
    """A value in one of a client's files. `{server}` and `{tool}` in its strings are filled in."""

    file: str  # empty for the file that holds the server's entry
    keys: tuple[str, ...]
    value: Any
    in_list: bool = False  # `keys` lead to a list, and the value is one item


class Client(Struct, frozen=True, kw_only=True):
    key: str
    title: str
    configs: tuple[str, ...]  # the usual place first, then those of other builds
    former_configs: tuple[str, ...] = ()  # where waggle-mcp 0.0.1 wrote, though the client reads elsewhere
    signs: tuple[str, ...] = ()  # paths that show it is installed; by default, the folders of its configs
    program: str = ""
    mcp_names: tuple[str, ...] = ()  # how its name in an MCP handshake starts, in lower case
    servers_key: str = "mcpServers"
    command_is_list: bool = False  # an entry's `command` holds the arguments too
    env_key: str = "env"
    extra_fields: dict[str, Any] = {}
    strict_json: bool = False  # it ignores a whole file for one comment or trailing comma
    settings: tuple[ClientSetting, ...] = ()  # what else it needs in order to use the server
    approval: ClientSetting | None = None  # lets one tool run without asking
    hooks: Hooks | None = None
    rules_files: tuple[str, ...] = ("AGENTS.md",)  # it reads the first of these that a project has
    last_step: str = ""  # what only the user can do
