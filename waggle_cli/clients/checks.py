"""doctor's checks of what lies outside the library: clients, hooks, PATH and the server."""

import shutil
import time
from functools import partial
from pathlib import Path

from abhi import git
from abhi.errors import WaggleError
from abhi.verbs.start.doctor import Advice, Check, DoctorRun
from waggle_cli.clients import catalog, handshake, last_use
from waggle_cli.clients.inspection import ClientStatus, inspect
from waggle_cli.clients.machine import Machine, waggle_program
from waggle_cli.hooks import failures
from waggle_cli.render.text import count


def checks(machine: Machine) -> list[tuple[str, Check]]:
    try:
        program = waggle_program()
    except WaggleError as error:
        return [("program", partial(_failing, error)), ("hook log", _hook_log), ("git", _git_driver)]
    found = inspect(machine, program, catalog.installed(machine))
    entries: list[tuple[str, Check]] = [(connection.title, partial(_entry, connection)) for connection in found]
    absent = Advice("no assistant was found", "`waggle setup --clients other` prints an entry to paste")
    return [
        *(entries or [("clients", partial(_failing, absent))]),
        ("hook log", _hook_log),
        ("git", _git_driver),
        ("PATH", partial(_path, machine, program)),
        ("server", partial(_server, program, found)),
    ]


def _failing(error: WaggleError, _visit: DoctorRun) -> str:
    raise error


def _entry(connection: ClientStatus, visit: DoctorRun) -> str:
    """To leave a client unconnected, or on another memory, may be the user's choice."""
    if connection.state in ("missing", "disabled", "untrusted"):
        raise Advice(connection.detail + _last_use(connection, visit, only_if_any=True), connection.fix)
    if connection.state != "connected":
        raise WaggleError(f"{connection.path}: {connection.detail}", connection.fix)
    database = connection.settings.get("WAGGLE_DB_PATH")
    if database and Path(database).expanduser().resolve() != visit.workspace.db.resolve():
        raise Advice(f"connected to another memory, {database}", f"check that with `waggle doctor --db {database}`")
    return f"connected in {connection.path}" + _last_use(connection, visit)


def _last_use(connection: ClientStatus, visit: DoctorRun, *, only_if_any: bool = False) -> str:
    """When the client last recalled and stored, by hook or by tool. A plugin does so without an entry."""
    recalled = last_use.when(visit.workspace, connection.client, "recalled")
    stored = last_use.when(visit.workspace, connection.client, "stored")
    if connection.title != catalog.named(connection.client).title or (only_if_any and not (recalled or stored)):
        return ""
    return f"; last recalled {_local_time(recalled)}, last stored {_local_time(stored)}"


def _local_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds)) if seconds else "never"


def _hook_log(visit: DoctorRun) -> str:
    logged = failures.recent()
    if not logged:
        return "no hook has failed in the last week"
    moment, hook, cause, hint = logged[-1]
    summary = f"{count(len(logged), 'failure')}, the last in {hook} at {moment}: {cause}"
    if visit.fix:
        failures.dismiss()
        raise Advice(f"dismissed {summary}", hint)
    where = f"{failures.path()} lists them, and `waggle doctor --fix` dismisses them"
    raise WaggleError(summary, f"{hint}; {where}" if hint else where)


def _git_driver(_visit: DoctorRun) -> str:
    if files := git.files_without_driver(Path()):
        raise Advice(f"there is no merge driver for {', '.join(files)}", "run `waggle git install`")
    return "no memory file here lacks the merge driver"


def _path(machine: Machine, program: Path, _visit: DoctorRun) -> str:
    for name in ("waggle-mcp", "waggle"):
        first = shutil.which(name, path=machine.variables.get("PATH", ""))
        if first and Path(first).resolve().parent != program.resolve().parent:
            raise WaggleError(
                f"`{name}` runs {first}, which is another installation",
                f"uninstall that, or put {program.parent} before it on PATH",
            )
    return "no other installation comes first"


def _server(program: Path, found: list[ClientStatus], visit: DoctorRun) -> str:
    """Start the server in each way that a connected client does."""
    ways = {
        (connection.command, tuple(sorted(connection.settings.items())))
        for connection in found
        if connection.command and connection.state == "connected"
    } or {((str(program), "serve"), (("WAGGLE_DB_PATH", str(visit.workspace.db)),))}
    tools = min(handshake.count_tools(command, dict(settings)) for command, settings in ways)
    return f"it starts and lists {count(tools, 'tool')}"
