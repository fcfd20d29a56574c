"""Where a passphrase comes from: a variable, a file or a prompt, and never an argument."""

import os
from pathlib import Path

from abhi.crypto.credentials import MAX_PASSPHRASE_LENGTH
from abhi.errors import WaggleError

VARIABLE = "WAGGLE_PASSPHRASE"


def configured(file: str) -> str | None:
    return from_file(file) if file else os.environ.get(VARIABLE) or None


def earlier() -> str | None:
    return os.environ.get("WAGGLE_OLD_PASSPHRASE") or None


def from_options(variable: str | None, file: str | None) -> str | None:
    if variable is not None:
        return from_variable(variable)
    return None if file is None else from_file(file)


def from_variable(name: str) -> str:
    # The name is not repeated: somebody may have passed the passphrase itself.
    if not os.environ.get(name, "").strip():
        raise WaggleError("the variable that --passphrase-env names is unset or empty", "export it first")
    return os.environ[name]


def from_file(name: str) -> str:
    try:
        with Path(name).expanduser().open(encoding="utf-8-sig") as stream:
            text = stream.read(2 * MAX_PASSPHRASE_LENGTH)  # enough to find it too long
    except (OSError, UnicodeDecodeError) as error:
        raise WaggleError(
            f"cannot read the passphrase file {name}: {getattr(error, 'strerror', 'it is not UTF-8')}"
        ) from None
    if not (first := next((line for line in text.split("\n") if line.strip()), "")):
        raise WaggleError(f"the passphrase file {name} is empty")
    if first != text.strip():  # nobody could tell, at a prompt, what to type
        raise WaggleError(
            f"the passphrase file {name} has several lines, or spaces around its passphrase",
            "leave only the passphrase",
        )
    return first
