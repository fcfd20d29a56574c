import json
from pathlib import Path

import pytest

from abhi.interop.readers.reading import read_paths


@pytest.fixture
def imports():
    return Path(__file__).parents[3] / "fixtures" / "imports"


@pytest.fixture
def read(tmp_path):
    """Read a path, or text, bytes or a JSON value as the content of a file."""

    def read(content, name="export"):
        if isinstance(content, Path):
            return list(read_paths([content]))
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_paths([tmp_path / name]))

    return read
