"""The errors that Waggle raises on purpose."""

REPAIR_HINT = "`waggle doctor --fix` keeps a copy of it, and recovers what is intact"


class WaggleError(Exception):
    """One line that names the cause, and a hint that says what to do next."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.hint = hint


class DamagedError(WaggleError):
    """Stored data is cut, altered or malformed. For fsck this is a finding, not a failure."""

    def __init__(self, message: str, hint: str = "get another copy, or write it again with `waggle commit -o`") -> None:
        super().__init__(message, hint)


class WaggleWarning(UserWarning):
    """Something that the user should hear of, though the operation goes on."""


class NotFoundError(WaggleError):
    """No record, commit or file goes by that name."""


def explain_exhaustion(error: MemoryError | OverflowError) -> WaggleError:
    """The message for an input that is too large for this machine, or for a date or counter. That is no bug."""
    if isinstance(error, MemoryError):
        return WaggleError(
            "there is not enough memory for this input",
            "a JSON backup or an encrypted file must fit in memory; free some, or use a plain .abhi file",
        )
    return WaggleError("a number or date is out of range", "give a smaller one")
