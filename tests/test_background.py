import errno
import os
import sys

import pytest

from abhi import background

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def works_in_a_child():
    with background.process(os.getpid) as worker:
        return worker() != os.getpid()


def test_only_the_thread_that_allowed_it_forks():
    def as_the_command_line():
        background.allow_forks()
        return works_in_a_child(), background.start(works_in_a_child)()

    assert background.start(as_the_command_line)() == (True, False)
    assert not works_in_a_child()


def test_work_is_done_here_if_the_system_refuses_a_child(monkeypatch):
    def refuse():
        raise OSError(errno.EAGAIN, "Resource temporarily unavailable")

    monkeypatch.setattr(os, "fork", refuse)
    assert background.start(lambda: background.allow_forks() or works_in_a_child())() is False
