"""The errors that Waggle raises on purpose."""


class WaggleError(Exception):
    """One line that names the cause, and a hint that says what to do next."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.hint = hint


class DamagedError(WaggleError):
    """Stored data is cut, altered or malformed. For fsck this is a finding, not a failure."""

    def __init__(self, message: str, hint: str = "get another copy, or write it again with `waggle commit -o`") -> None:
        super().__init__(message, hint)


class NotFoundError(WaggleError):
    """No record, commit or file goes by that name."""
