import errno
import os
import sys

import pytest

from abhi import background


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_work_is_done_in_a_child_or_here_if_there_can_be_none(monkeypatch):
    def refuse():
        raise OSError(errno.EAGAIN, "Resource temporarily unavailable")

    with background.process(os.getpid) as worker:
        assert worker() != os.getpid()
    monkeypatch.setattr(os, "fork", refuse)
    with background.process(os.getpid) as worker:
        assert worker() == os.getpid()
