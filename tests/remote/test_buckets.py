"""What is particular to buckets: credentials, services that are only like S3, and addresses."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

ISOLATED = ["unshare", "--user", "--map-root-user", "--net"]


@pytest.fixture(scope="module")
def without_keys(tmp_path_factory):
    """The outcome of each case of `keyless_buckets.py`, which runs with no network but loopback."""
    if sys.platform != "linux" or subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("needs a network namespace")
    script, home = Path(__file__).with_name("keyless_buckets.py"), tmp_path_factory.mktemp("home")
    env = {"HOME": str(home), "PYTHONPATH": str(script.parents[2]), "PATH": "/usr/bin:/bin"}
    return json.loads(subprocess.check_output([*ISOLATED, sys.executable, script], env=env))


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("s3", "no credentials for s3://b/a"),
        ("gs", "no credentials for gs://b/a"),
        ("az", "no credentials for az://b/a"),
        ("profile without keys", "no credentials for s3://b/a"),
        ("unknown profile", "absent"),
        ("sso, logged out", "aws sso login"),
        ("no botocore", "`aws` extra"),
    ],
)
def test_missing_credentials_are_named_before_any_request(without_keys, case, cause):
    assert cause in without_keys[case]["error"]
    assert without_keys[case]["requests"] == []


@pytest.mark.parametrize(("case", "key"), [("profile", "FROMFILE"), ("sso", "FROMSSO"), ("instance role", "FROMROLE")])
def test_configured_credentials_sign_the_requests(without_keys, case, key):
    assert without_keys[case]["error"] == ""
    assert f"Credential={key}/" in without_keys[case]["requests"][-1]


def test_a_profile_gives_its_region(without_keys):
    assert "/eu-north-1/s3/" in without_keys["profile"]["requests"][-1]


def test_a_service_without_bulk_delete_takes_every_push(bucket, laptop, monkeypatch):
    from moto.s3.responses import S3Response

    monkeypatch.setattr(S3Response, "_bucket_response_delete_keys", lambda *_: (400, {}, "NotImplemented"))
    bucket.init(laptop)
    for text in ("One", "Two"):
        laptop.add(text)
        laptop.run("push")
    assert sum(name.endswith(".head") for name in bucket.files()) == 1


@pytest.mark.parametrize("suffix", ["#b", "?b", "/../b", "/%2e%2e/b"])
def test_a_prefix_that_would_be_read_as_another_is_refused(bucket, laptop, suffix):
    refusal = laptop.run("remote", "init", bucket.url + suffix, *bucket.options, "--no-encrypt", code=2).err
    assert "would be read as another" in refusal
    assert not bucket.files()
