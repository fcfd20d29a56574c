"""The GitHub Action's script and the pre-commit hook's command, run as written."""

import os
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from git_team import git, record, shop  # noqa: F401
from machines import REFERENCE, WAGGLE

ROOT = Path(__file__).parents[2]
TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
HOOK = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())[0]["entry"].split()[1:]
NOT_INSTALLED = "apsw cryptography dateparser mcp numpy onnxruntime pathspec regex Stemmer tomlkit"


@pytest.fixture
def action(tmp_path):
    if os.name != "posix":
        pytest.skip("needs bash")
    program = tmp_path / "waggle" / "bin" / "waggle"
    program.parent.mkdir(parents=True)
    program.write_text(f'#!/bin/sh\nexec {shlex.join(WAGGLE)} "$@"\n')
    program.chmod(0o755)
    step = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][-1]
    runner = {"RUNNER_TEMP": tmp_path, "GITHUB_ACTION_PATH": ROOT, "GITHUB_STEP_SUMMARY": tmp_path / "summary"}

    def run(**inputs):
        env = os.environ | dict.fromkeys(step["env"], "") | {name: str(path) for name, path in runner.items()} | inputs
        return subprocess.run(["bash", "-eo", "pipefail", "-c", step["run"]], env=env, capture_output=True, text=True)

    return run


def test_the_action_annotates_a_damaged_file(action):
    shutil.copy(REFERENCE / "plain.abhi", "good one.abhi")
    Path("cut.abhi").write_bytes((REFERENCE / "plain.abhi").read_bytes()[:-50])
    assert action(PATHS="good one.abhi\n").returncode == 0
    done = action(PATHS=".")
    assert (done.returncode, done.stdout.partition(",")[0]) == (1, "::error file=cut.abhi")


@pytest.mark.usefixtures("shop")
def test_the_action_summarises_a_pull_request_but_shows_no_encrypted_text(action, laptop, tmp_path):
    laptop.run("key", "new")
    identity = tmp_path / "identity"
    laptop.run("key", "export", "--secret", "-o", identity)
    laptop.add("Salaries are in Vault.")
    laptop.run("commit", "-o", "locked.abhi", "--recipient", "default")
    record()
    git("switch", "-qc", "request")
    laptop.add("Bonuses are too.")
    laptop.run("commit", "-o", "locked.abhi")
    Path(".waggle/memory").mkdir(parents=True)
    Path(".waggle/memory/a.md").write_text("We deploy on Tuesdays.")
    Path(".waggle/memory/b.md").write_text(f"---\nnode_id: sample\n---\nThe sample token is {TOKEN}")
    record()
    inputs = {"AGAINST": "main", "IDENTITY": identity.read_text()}
    assert action(**inputs).returncode == 1
    assert action(**inputs, ALLOW="other\nsample").returncode == 0
    summary = (tmp_path / "summary").read_text()
    assert "We deploy on Tuesdays" in summary and "locked.abhi" in summary and "Bonuses" not in summary
    assert "node sample  (hidden: it holds a secret)" in summary and TOKEN[:12] not in summary


@pytest.mark.usefixtures("shop")
def test_the_hook_needs_only_its_few_packages_and_says_what_it_skipped(laptop):
    laptop.add("Locked away.")
    laptop.run("commit", "-o", "locked.abhi", "--encrypt", WAGGLE_PASSPHRASE="a long enough passphrase")
    Path(".waggle/memory").mkdir(parents=True)
    Path(".waggle/memory/a.md").write_text("---\ntags: [ops]\n---\nWe deploy on Tuesdays.")
    files = [".waggle/memory/a.md", ".waggle/memory/a.md", "locked.abhi", REFERENCE / "plain.abhi"]
    without = f"import sys; sys.modules.update(dict.fromkeys({NOT_INSTALLED.split()})); import waggle_cli.__main__"
    done = subprocess.run(
        [sys.executable, "-c", without, *HOOK, *files], env=os.environ | laptop.env, capture_output=True
    )
    printed = done.stdout.decode().splitlines()
    assert (done.returncode, [": ok" in line for line in printed]) == (0, [True, False, True]), done
    assert "not checked for damage or secrets, because it is encrypted" in printed[1]
    assert "not checked" in laptop.run(*HOOK, "locked.abhi").out
    summary = [sys.executable, "-c", without, "diff", "--format", "markdown", "HEAD:./.waggle", "./.waggle"]
    assert b"We deploy on Tuesdays" in subprocess.run(summary, capture_output=True).stdout


def test_the_few_packages_are_those_of_the_whole_install():
    listed = (ROOT / "tools" / "requirements-fsck.txt").read_text().splitlines()
    whole = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert {line for line in listed if not line.startswith("#")} < set(whole)
