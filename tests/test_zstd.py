"""Frames against another implementation of Zstandard."""

import pytest
import zstandard

from abhi import zstd


@pytest.mark.parametrize("size", [1, 255, 256, 70_000, 3_000_000])
def test_frames_are_read_and_written_as_another_library_does(size):
    data = (b"a line of memory\n" * size)[:size]
    for frame in zstd.compress_all([data, data], 3):
        assert zstandard.decompress(frame) == data and zstd.has_checksum(frame)
    for states_size in (True, False):
        frame = zstandard.ZstdCompressor(write_content_size=states_size).compress(data)
        assert zstd.header_size(frame) == zstandard.frame_header_size(frame)
        assert zstd.content_size(frame) == zstandard.frame_content_size(frame)
        assert zstd.read_frame(frame + b"more", size) == (data, len(frame))
        for cut, limit in ((frame, size - 1), (frame[:-1], size), (b"", size)):
            with pytest.raises(zstd.ZstdError):
                zstd.decompress(cut, limit)
