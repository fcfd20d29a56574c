"""The label that a node gets when nobody gives it one."""

_LABEL_CHARACTERS = 60


def label_for(content: str) -> str:
    """Return the start of the text's first line, cut between words."""
    line = " ".join(content.strip().partition("\n")[0][: 4 * _LABEL_CHARACTERS].split())
    if len(line) <= _LABEL_CHARACTERS:
        return line
    return (line[:_LABEL_CHARACTERS].rpartition(" ")[0] or line[:_LABEL_CHARACTERS]) + "…"
