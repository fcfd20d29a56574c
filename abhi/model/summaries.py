"""A language model's summary of a note of work.

It is kept in the note's metadata, under a key that follows from its text, with a digest of the content that it
summarises. So two machines' summaries of one note never conflict, and one of an earlier version is not shown.
"""

from msgspec.structs import replace

from abhi import canonical
from abhi.model.kinds import Fields
from abhi.model.visible import VisibleRecord

_PREFIX = "summary-"


def summary(note: VisibleRecord) -> str:
    """The summary of the note as it reads now, or an empty string. Of several, every machine picks the same."""
    held = [value for key, value in sorted(note.fields.get("metadata", {}).items()) if key.startswith(_PREFIX)]
    fitting = (one.get("text") for one in held if isinstance(one, dict) and one.get("of") == digest(note))
    return next((text for text in fitting if isinstance(text, str)), "")


def with_summary(note: VisibleRecord, text: str) -> Fields:
    """The note's fields with this summary in place of any others."""
    kept = {key: value for key, value in note.fields.get("metadata", {}).items() if not key.startswith(_PREFIX)}
    value = {"of": digest(note), "text": text}
    return note.fields | {"metadata": kept | {_PREFIX + canonical.fingerprint(value): value}}


def as_summarised(note: VisibleRecord) -> VisibleRecord:
    """The note for a reader: its summary, if it has one, stands in place of the excerpts of reports."""
    if not (text := summary(note)):
        return note
    lines = note.text.splitlines()
    asked = [line for line in lines if line.startswith("Asked:")]
    rest = [line for line in lines if not line.startswith(("Asked:", "Done:", "Found:", "Approach:", "Also done:"))]
    name = "Found" if any(line.startswith("Found:") for line in lines) else "Done"
    return replace(note, fields=note.fields | {"content": "\n".join([*asked, f"{name}: {text}", *rest])})


def digest(note: VisibleRecord) -> str:
    return canonical.fingerprint("summarised", note.text)
