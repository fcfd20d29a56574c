"""The GitHub Action's script and the pre-commit hook's command, run as written."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from machines import REFERENCE, WAGGLE

ROOT = Path(__file__).parents[2]


@pytest.mark.skipif(os.name != "posix", reason="needs bash")
def test_the_action_annotates_a_damaged_file(tmp_path):
    program = tmp_path / "waggle" / "bin" / "waggle"
    program.parent.mkdir(parents=True)
    program.write_text(f'#!/bin/sh\nexec {shlex.join(WAGGLE)} "$@"\n')
    program.chmod(0o755)
    shutil.copy(REFERENCE / "plain.abhi", "good one.abhi")
    Path("cut.abhi").write_bytes((REFERENCE / "plain.abhi").read_bytes()[:-50])
    step = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][-1]

    def run(paths):
        env = os.environ | dict.fromkeys(step["env"], "") | {"RUNNER_TEMP": str(tmp_path), "PATHS": paths}
        return subprocess.run(["bash", "-eo", "pipefail", "-c", step["run"]], env=env, capture_output=True, text=True)

    assert run("good one.abhi\n").returncode == 0
    done = run(".")
    assert (done.returncode, done.stdout.partition(",")[0]) == (1, "::error file=cut.abhi")


def test_the_pre_commit_hook_passes_whole_files(laptop):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    assert (
        laptop.run(*hook["entry"].split()[1:], REFERENCE / "plain.abhi", REFERENCE / "left.abhi").out.count("ok") == 2
    )
