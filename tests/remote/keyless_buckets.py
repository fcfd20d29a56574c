"""Opens buckets with no keys in the environment, against a stub on loopback, and prints what happened as JSON.

Run it only in a network namespace of its own: if Waggle's check broke, obstore would ask a cloud's metadata address.
"""

import fcntl
import hashlib
import json
import os
import socket
import struct
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from unittest.mock import patch

from abhi.errors import WaggleError
from abhi.remote.backends import open_backend

START_URL, LATER = "https://sso.invalid/start", "2099-01-01T00:00:00Z"
SET_INTERFACE_FLAGS, UP = 0x8914, 1
requests = []


class Cloud(BaseHTTPRequestHandler):
    """An empty bucket, an SSO portal and an instance metadata service."""

    def do_GET(self):
        requests.append(self.headers.get("Authorization", self.path))
        if self.path.startswith("/federation/credentials"):
            keys = {"accessKeyId": "FROMSSO", "secretAccessKey": "x", "sessionToken": "x", "expiration": 4 * 10**12}
            body = json.dumps({"roleCredentials": keys})
        elif self.path.endswith("/security-credentials/role"):
            body = json.dumps({"AccessKeyId": "FROMROLE", "SecretAccessKey": "x", "Token": "x", "Expiration": LATER})
        else:
            body = "role" if self.path.startswith("/latest") else "<ListBucketResult></ListBucketResult>"
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body.encode())

    do_PUT = do_GET

    def log_message(self, *_):
        pass


def attempt(scheme="s3", endpoint="", **env):
    requests.clear()
    with patch.dict(os.environ, env):
        try:
            open_backend(f"{scheme}://b/a", endpoint).files("")
            error = ""
        except WaggleError as failure:
            error = f"{failure}; {failure.hint}"
    return {"error": error, "requests": list(requests)}


def main():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "this is not an empty network namespace"
    with socket.socket() as control:
        fcntl.ioctl(control, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
    server = HTTPServer(("127.0.0.1", 0), Cloud)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    stub = f"http://127.0.0.1:{server.server_port}"
    os.environ |= {"AWS_EC2_METADATA_SERVICE_ENDPOINT": stub, "AWS_ENDPOINT_URL_SSO": stub}  # botocore's

    found = {scheme: attempt(scheme, AZURE_STORAGE_ACCOUNT_NAME="n") for scheme in ("s3", "gs", "az")}
    found["instance role"] = attempt(endpoint=stub, AWS_METADATA_ENDPOINT=stub)
    aws = Path.home() / ".aws"
    (aws / "sso" / "cache").mkdir(parents=True)
    (aws / "credentials").write_text("[work]\naws_access_key_id = FROMFILE\naws_secret_access_key = x\n")
    (aws / "config").write_text(
        f"[default]\nregion = us-east-1\n[profile work]\nregion = eu-north-1\nendpoint_url = {stub}\n"
        f"[profile sso]\nsso_start_url = {START_URL}\nsso_region = us-east-1\nsso_account_id = 1\nsso_role_name = r\n"
    )
    with patch.dict(sys.modules, botocore=None):
        found["no botocore"] = attempt(AWS_PROFILE="work")
    found["profile without keys"] = attempt(endpoint=stub)
    found["unknown profile"] = attempt(AWS_PROFILE="absent")
    found["profile"] = attempt(AWS_PROFILE="work")
    found["sso, logged out"] = attempt(endpoint=stub, AWS_PROFILE="sso")
    token = aws / "sso" / "cache" / f"{hashlib.sha1(START_URL.encode()).hexdigest()}.json"
    token.write_text(json.dumps({"accessToken": "x", "expiresAt": LATER}))
    found["sso"] = attempt(endpoint=stub, AWS_PROFILE="sso")
    print(json.dumps(found))


if __name__ == "__main__":
    main()
