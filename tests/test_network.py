"""Loading the model reports to nobody. `tools/check_network.py` tries every command, hook and server."""

import subprocess
import sys

import pytest

from tools import check_network


def test_the_python_api_opens_no_connection_and_leaves_no_device_id():
    done = subprocess.run([sys.executable, check_network.__file__, "--quick"], capture_output=True, text=True)
    if done.returncode == check_network.SKIPPED:
        pytest.skip(done.stdout)
    assert done.returncode == 0, done.stdout + done.stderr
