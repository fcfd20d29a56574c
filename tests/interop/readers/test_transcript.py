import io
from pathlib import Path

import msgspec
import pytest

from abhi.interop.readers import claude_code, codex
from abhi.interop.readers.agents import open_transcript
from abhi.interop.readers.dialogue import Dialogue
from abhi.interop.readers.reading import read_paths
from abhi.interop.readers.records import Skipped
from abhi.interop.readers.transcript import Position, Transcript


@pytest.mark.parametrize(("name", "reader"), [("claude-code.jsonl", claude_code), ("codex.jsonl", codex)])
def test_reading_as_the_file_grows_byte_by_byte_equals_reading_it_whole(imports, read, name, reader):
    data = (imports / name).read_bytes()
    records, position = [], Position()
    for length in range(len(data) + 1):
        transcript = Transcript(io.BytesIO(data[:length]), name, reader.read_line, position)
        records += transcript
        position = msgspec.json.decode(msgspec.json.encode(transcript.position), type=Position)
    assert records == read(imports / name)
    assert position.offset == len(data)


def test_a_caller_that_stops_early_goes_on_from_there(imports, read):
    path = imports / "claude-code.jsonl"
    with open_transcript(path, Dialogue("claude-code")) as transcript:
        first = next(iter(transcript))
        position = transcript.position
    with open_transcript(path, Dialogue("claude-code"), position) as transcript:
        assert [first, *transcript] == read(path)


def test_what_precedes_the_position_is_not_read_again(imports):
    class Counting(io.BytesIO):
        total = 0

        def read(self, size=-1):
            self.total += len(data := super().read(size))
            return data

        def readline(self, size=-1):
            self.total += len(line := super().readline(size))
            return line

    data = (imports / "claude-code.jsonl").read_bytes()
    earlier = Transcript(io.BytesIO(data * 200), "t", claude_code.read_line)
    list(earlier)
    stream = Counting(data * 201)
    assert len(list(Transcript(stream, "t", claude_code.read_line, earlier.position))) == 5
    assert stream.total <= len(data) + 4096


def test_a_second_import_yields_nothing_and_a_rewritten_file_starts_again(imports, tmp_path):
    path, positions = tmp_path / "session.jsonl", {}
    data = (imports / "claude-code.jsonl").read_bytes()
    path.write_bytes(data)
    assert len(list(read_paths([tmp_path], positions))) == 5
    assert list(read_paths([path], positions)) == []
    path.write_bytes(data.replace(b"8443", b"9443"))
    assert "9443" in next(read_paths([path], positions)).transcript_text


def test_a_broken_line_is_counted_and_the_rest_is_read(imports, read):
    records = read(b'{"type": "user", "mess\n' + (imports / "codex.jsonl").read_bytes())
    assert isinstance(records[0], Skipped) and records[0].where == "export:1"
    assert records[1:] == read(imports / "codex.jsonl")


@pytest.mark.parametrize("name", ["claude-code.jsonl", "codex.jsonl", "memory.jsonl"])
@pytest.mark.parametrize("ending", [b"\r", b"\r\n"])
def test_any_line_ending_reads_the_same(imports, read, name, ending):
    Path(name).write_bytes(ending.join((imports / name).read_bytes().splitlines()))
    assert read(Path(name)) == read(imports / name)
