"""Remotes and links through a real rclone. RCLONE_CONTRACT=1 also runs the whole contract through it."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from abhi.remote.protocol import RemoteChangedError
from abhi.remote.rclone import RcloneBackend
from abhi.sharing import known_copies


def test_two_machines_sync_through_a_path_that_looks_like_flags_and_shell(rclone, laptop, desktop, monkeypatch):
    monkeypatch.setenv("RCLONE_DRY_RUN", "true")
    laptop.add("We use PostgreSQL.")
    rclone.init(laptop)
    laptop.run("push")
    rclone.clone(desktop)
    assert desktop.texts() == ["We use PostgreSQL."]
    assert sorted(Path(path).suffix for path in rclone.files()) == [".head", ".key", ".pack"]


def test_a_missing_file_is_a_change_and_a_wrong_name_is_an_error(rclone, laptop):
    with pytest.raises(RemoteChangedError):
        RcloneBackend(rclone.url).read("gone", [(0, 1)])
    assert "didn't find section in config file" in laptop.run("clone", "rclone:absent:memory", code=2).err


@pytest.mark.parametrize(
    "address",
    ["rclone:drive", "rclone::local:x", "rclone:drive,pass=hunter2:x", "rclone:--config=x:y", "rclone:a:../b"],
)
def test_an_address_cannot_set_options(address, laptop):
    refusal = laptop.run("remote", "init", address, "--no-encrypt", code=2).err
    assert "rclone:NAME:PATH" in refusal and "hunter2" not in refusal


def test_without_rclone_it_says_so(laptop, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "rclone is not on PATH" in laptop.run("clone", "rclone:drive:memory", code=2).err


@pytest.mark.skipif(sys.platform == "win32", reason="needs sh")
def test_share_uploads_only_an_encrypted_file_and_keeps_it_only_with_a_link(rclone, laptop, tmp_path, monkeypatch):
    plain, sealed = tmp_path / "plain.abhi", tmp_path / "for Ana.abhi"
    laptop.add("We use PostgreSQL.")
    laptop.run("key", "new")
    laptop.run("commit", "-o", plain)
    laptop.run("commit", "-o", sealed, "--recipient", "default")
    assert "not an encrypted" in laptop.run("share", plain, "--to", rclone.url, code=2).err
    assert "--to rclone:" in laptop.run("share", sealed, code=2).err
    assert "doesn't support public links" in laptop.run("share", sealed, "--to", rclone.url, code=2).err
    assert rclone.files() == {}

    wrapper = tmp_path / "bin" / "rclone"  # no local back end has links
    wrapper.parent.mkdir()
    real = shutil.which("rclone")
    wrapper.write_text(f'#!/bin/sh\n[ "$1" = link ] && echo https://example.com/1 || exec "{real}" "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", str(wrapper.parent), prepend=os.pathsep)
    shared = laptop.json("share", sealed, "--to", rclone.url)
    assert shared["link"] == "https://example.com/1" and list(rclone.files().values()) == [sealed.read_bytes()]
    assert any(shared["uploaded_to"] in copy for copy in known_copies.files(laptop.workspace))
