"""Real sentences from this machine: Python's manual in English, and the messages of programs in other languages."""

import gettext
import re
from contextlib import suppress
from pathlib import Path
from pydoc_data.topics import topics

LOCALES = Path("/usr/share/locale")
LANGUAGES = ("de", "es", "fr", "ru", "ja", "zh_CN")
_SHORTEST, _LONGEST = 40, 400  # bytes
_FEWEST, _MOST = 30, 300  # sentences of a theme
# Next to a ticket's number these read as a secret, and a finding would stop the exports.
_SUGGESTS_A_SECRET = re.compile(
    r"pass|token|secr|key|://|kennw|contraseña|clave|парол|パスワード|密码|口令", re.IGNORECASE
)


def themes() -> dict[str, list[list[str]]]:
    """For each language that this machine has, lists of sentences that are about one thing."""
    found = {"en": [re.split(r"(?<=\.)\s", topics[name]) for name in sorted(topics)]}
    for language in LANGUAGES:
        found[language] = list(map(_messages, sorted((LOCALES / language).glob("LC_MESSAGES/*.mo"))))
    usable = {language: [kept for one in lists if (kept := _usable(one))] for language, lists in found.items()}
    return {language: lists for language, lists in usable.items() if lists}


def _messages(catalogue: Path) -> list[str]:
    with catalogue.open("rb") as stream, suppress(UnicodeDecodeError):  # an old catalogue's header may be Latin-1
        return [text for source, text in gettext.GNUTranslations(stream)._catalog.items() if source]
    return []


def _usable(texts: list[str]) -> list[str]:
    sentences = dict.fromkeys(" ".join(text.split()) for text in texts if not _SUGGESTS_A_SECRET.search(text))
    kept = [sentence for sentence in sentences if _SHORTEST <= len(sentence.encode()) <= _LONGEST]
    return kept[:_MOST] if len(kept) >= _FEWEST else []
