"""Awkward surroundings get a message that is clear and true."""

import os
import sys
from pathlib import Path

import pytest

WEAK = "shorter than 12 characters"


@pytest.mark.parametrize("command", [("commit", "--encrypt", "-o", "new.abhi"), ("remote", "init", "shared")])
def test_a_script_is_warned_of_a_short_new_passphrase_once(laptop, command):
    laptop.add("Kept.")
    assert laptop.run(*command, WAGGLE_PASSPHRASE="a").err.startswith(f"warning: the passphrase is {WEAK}")
    again = ("commit", "-o", "new.abhi") if "commit" in command else ("sync",)
    assert WEAK not in laptop.run(*again, WAGGLE_PASSPHRASE="a").err


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_prompt_asks_for_a_longer_passphrase(laptop):
    laptop.add("Kept.")
    keyboard, terminal = os.openpty()
    process = laptop.spawn("commit", "--encrypt", "-o", "new.abhi", stdin=terminal, start_new_session=True)
    said = b""
    for answer in ("a", "four words are plenty", "four words are plenty"):
        heard = b""
        while not heard.endswith((b"passphrase: ", b"confirmation: ")):
            heard += (letter := process.stderr.read(1))
            assert letter, said + heard
        said += heard
        os.write(keyboard, f"{answer}\n".encode())
    process.communicate(timeout=60)
    for descriptor in (keyboard, terminal):
        os.close(descriptor)
    assert WEAK in said.decode()
    laptop.run("fsck", "new.abhi", WAGGLE_PASSPHRASE="four words are plenty")


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")
def test_an_earlier_output_that_cannot_be_reached_is_listed_as_a_copy(laptop):
    node = laptop.add("The code is 4711.")
    laptop.run("commit", "-o", "usb/memory.abhi")
    Path("usb").rename("elsewhere")
    Path("usb").symlink_to("x" * 300)  # unlike a lack of permission, this stops root too
    assert "memory.abhi" in laptop.run("edit", node, "--private").out
    assert "memory.abhi" in laptop.run("purge", node, "--yes").out


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_a_backup_too_large_for_memory_is_no_bug(laptop):
    import resource

    with Path("backup.json").open("wb") as stream:
        stream.write(b'{"schema_version": 7, "nodes": [')
        stream.truncate(8 << 30)  # sparse, so it takes no space
    process = laptop.spawn(
        "show", "backup.json", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (4 << 30,) * 2)
    )
    assert b"not enough memory" in process.communicate()[1]
    assert process.returncode == 2
