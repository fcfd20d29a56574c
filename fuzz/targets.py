"""What the fuzzer calls. A target may raise WaggleError, and nothing else."""

from contextlib import suppress

from abhi.errors import WaggleError
from fuzz import files, imports, remotes, requests, texts

TARGETS = {
    target.__name__: target
    for target in (
        *(files.records, files.manifest, files.container, files.envelope),
        *(files.schema2, files.backup, files.reference_database),
        *(imports.readers, imports.imports, imports.notes, imports.vault),
        *(remotes.folder, remotes.server_answers, requests.sync_requests, requests.tool_calls),
        *(texts.patterns, texts.config_files, texts.prose, texts.small_languages),
    )
}


def run(name: str, data: bytes) -> None:
    with suppress(WaggleError):
        TARGETS[name](data)
