"""Each kind of remote, with S3 as a moto server on loopback."""

import logging
import os
import shutil
import uuid
from pathlib import Path
from typing import NamedTuple

import pytest

from abhi.crypto.identity import new_identity

OWNER = new_identity()  # a key opens a remote far faster than a passphrase does


class Site(NamedTuple):
    """Where a remote can be made."""

    kind: str
    url: str
    options: tuple = ()
    s3: object = None
    stored_in: str = ""  # the folder behind an rclone address

    def init(self, first, *options):
        first.workspace.keys.ring.import_identity(OWNER)
        readers = () if "--no-encrypt" in options else ("--recipient", "default")
        return first.run("remote", "init", self.url, *self.options, *readers, *options)

    def clone(self, other, *options, **expected):
        other.workspace.keys.ring.import_identity(OWNER)
        return other.run("clone", self.url, *self.options, *options, **expected)

    def join(self, first, *others):
        self.init(first)
        for other in others:
            self.clone(other)

    @property
    def bucket(self):
        return self.url.split("/")[2]

    def files(self):
        """All that is stored, by path."""
        if self.s3:
            keys = [entry["Key"] for entry in self.s3.list_objects_v2(Bucket=self.bucket).get("Contents", [])]
            return {key: self.s3.get_object(Bucket=self.bucket, Key=key)["Body"].read() for key in keys}
        top = Path(self.stored_in or self.url)
        return {str(path): path.read_bytes() for path in [top, *top.rglob("*")] if path.is_file()}

    def put(self, path, data):
        if self.s3:
            self.s3.put_object(Bucket=self.bucket, Key=path, Body=data)
        else:
            Path(path).write_bytes(data)


@pytest.fixture(autouse=True)
def no_cloud(monkeypatch):
    """With keys in the environment, obstore asks no metadata service for any."""
    for name in list(os.environ):
        if name.upper().startswith("AWS_") or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "testing")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture(scope="session")
def start_s3():
    from moto.server import ThreadedMotoServer

    def start():
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        server.start()
        return server, f"http://127.0.0.1:{server.get_host_and_port()[1]}"

    return start


@pytest.fixture(scope="session")
def s3_endpoint(start_s3):
    server, endpoint = start_s3()
    yield endpoint
    server.stop()


@pytest.fixture(scope="session")
def s3_client(s3_endpoint):
    import boto3
    from botocore.config import Config

    keys = {"aws_access_key_id": "testing", "aws_secret_access_key": "testing"}
    config = Config(proxies={}, defaults_mode="legacy")
    return boto3.client("s3", endpoint_url=s3_endpoint, region_name="us-east-1", config=config, **keys)


@pytest.fixture
def bucket(s3_endpoint, s3_client):
    name = f"memory-{uuid.uuid4().hex}"
    s3_client.create_bucket(Bucket=name)
    return Site("s3", f"s3://{name}/team", ("--endpoint", s3_endpoint), s3_client)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "drive").mkdir(exist_ok=True)
    return Site("folder", str(tmp_path / "drive" / "memory"))


@pytest.fixture
def file(tmp_path):
    (tmp_path / "drive").mkdir(exist_ok=True)
    return Site("file", str(tmp_path / "drive" / "memory.abhi"))


@pytest.fixture
def rclone(tmp_path, monkeypatch):
    """A real rclone, whose config has one back end: a local folder."""
    if not shutil.which("rclone"):
        assert not os.environ.get("RCLONE_CONTRACT"), "rclone is not on PATH"
        pytest.skip("needs rclone on PATH")
    for name in [name for name in os.environ if name.startswith("RCLONE_") and name != "RCLONE_CONTRACT"]:
        monkeypatch.delenv(name)
    (tmp_path / "rclone.conf").write_text(f"[my drive]\ntype = alias\nremote = {tmp_path / 'cloud'}\n", "utf-8")
    monkeypatch.setenv("RCLONE_CONFIG", str(tmp_path / "rclone.conf"))
    path = "--dry-run $(x); Zoé's/memory"
    return Site("rclone", f"rclone:my drive:{path}", stored_in=str(tmp_path / "cloud" / path))


# Each request to rclone is a process, so the whole contract takes too long for every run.
@pytest.fixture(params=["file", "folder", "bucket", *["rclone"] * bool(os.environ.get("RCLONE_CONTRACT"))])
def site(request):
    return request.getfixturevalue(request.param)
