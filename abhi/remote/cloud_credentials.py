"""Finding a bucket's credentials without asking any address that the user did not configure.

When obstore finds no credentials, it asks the cloud's instance metadata address. So a bucket is opened only once the
environment is known to hold credentials, or to name that address.
"""

import os
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from abhi.errors import WaggleError

# Each entry lists the variables that together make one of obstore's sources of credentials.
_SOURCES = {
    "s3": [
        "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY",
        "AWS_WEB_IDENTITY_TOKEN_FILE AWS_ROLE_ARN",
        "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
        "AWS_CONTAINER_CREDENTIALS_FULL_URI AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
        "AWS_METADATA_ENDPOINT",
    ],
    "gs": [
        "GOOGLE_SERVICE_ACCOUNT",
        "GOOGLE_SERVICE_ACCOUNT_PATH",
        "GOOGLE_SERVICE_ACCOUNT_KEY",
        "GOOGLE_APPLICATION_CREDENTIALS",
        "GOOGLE_BEARER_TOKEN",
        "GCE_METADATA_HOST",
    ],
    "az": [
        "AZURE_ACCOUNT_KEY",
        "AZURE_ACCESS_KEY",
        "AZURE_MASTER_KEY",
        "AZURE_SAS_KEY",
        "AZURE_SAS_TOKEN",
        "AZURE_TOKEN",
        "AZURE_CLIENT_ID AZURE_TENANT_ID AZURE_CLIENT_SECRET",
        "AZURE_CLIENT_ID AZURE_TENANT_ID AZURE_FEDERATED_TOKEN_FILE",
        "AZURE_MSI_ENDPOINT",
        "AZURE_IDENTITY_ENDPOINT",
        "IDENTITY_ENDPOINT",
    ],
}
_SWITCHES = {
    "s3": ["AWS_SKIP_SIGNATURE"],
    "gs": ["GOOGLE_SKIP_SIGNATURE"],
    "az": ["AZURE_SKIP_SIGNATURE", "AZURE_USE_AZURE_CLI", "AZURE_USE_EMULATOR"],
}
_HINTS = {
    "s3": "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE; for an EC2 role, set AWS_METADATA_ENDPOINT",
    "gs": "set GOOGLE_SERVICE_ACCOUNT, or run `gcloud auth application-default login`; "
    "for an instance's own account, set GCE_METADATA_HOST",
    "az": "set AZURE_STORAGE_ACCOUNT_KEY, or AZURE_USE_AZURE_CLI=true; for a managed identity, set AZURE_MSI_ENDPOINT",
}
_REFRESH_AFTER = timedelta(minutes=10)


def store_options(url: str) -> dict[str, Any]:
    """Return the arguments that obstore needs to authenticate. Raise WaggleError if there are no credentials."""
    scheme = url.partition("://")[0]
    if _in_environment(scheme) or (scheme == "gs" and _gcloud_login().is_file()):
        return {}
    if scheme == "s3" and _has_aws_profile() and (options := _from_aws_profile()):
        return options
    raise WaggleError(f"there are no credentials for {url}", _HINTS[scheme])


def _in_environment(scheme: str) -> bool:
    given = {name.replace("AZURE_STORAGE_", "AZURE_"): value for name, value in os.environ.items() if value}
    if any(given.get(name, "").lower() in ("1", "true", "on", "yes", "y") for name in _SWITCHES[scheme]):
        return True
    return any(given.keys() >= set(source.split()) for source in _SOURCES[scheme])


def _gcloud_login() -> Path:
    folder = Path(os.environ.get("APPDATA", "")) if sys.platform == "win32" else Path.home() / ".config"
    return folder / "gcloud" / "application_default_credentials.json"


def _has_aws_profile() -> bool:
    variables = ("AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE")
    return any(map(os.environ.get, variables)) or (Path.home() / ".aws").is_dir()


def _from_aws_profile() -> dict[str, Any]:
    """Return the credentials, region and endpoint of the AWS profile, as the `aws` command would find them."""
    try:
        import botocore.session
        from botocore.exceptions import BotoCoreError, ClientError
    except ImportError:
        raise WaggleError(
            "reading an AWS profile needs botocore",
            "install Waggle with the `aws` extra, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
        ) from None

    def current() -> dict[str, Any]:
        keys = credentials.get_frozen_credentials()
        return {
            "access_key_id": keys.access_key,
            "secret_access_key": keys.secret_key,
            "token": keys.token,
            "expires_at": datetime.now(UTC) + _REFRESH_AFTER,
        }

    try:
        session = botocore.session.Session()
        session.get_component("credential_provider").remove("iam-role")  # the one that asks the metadata address
        if (credentials := session.get_credentials()) is None:
            return {}
        current()  # so that an expired SSO login fails here, with its own message
        profile = session.get_scoped_config()
    except (BotoCoreError, ClientError) as error:
        raise WaggleError(
            f"cannot use the AWS profile: {error}", "check AWS_PROFILE; with SSO, run `aws sso login`"
        ) from None
    config = {
        "region": os.environ.get("AWS_REGION") or session.get_config_variable("region"),
        "endpoint": os.environ.get("AWS_ENDPOINT_URL") or profile.get("endpoint_url"),
    }
    return {"credential_provider": current, "config": {name: value for name, value in config.items() if value}}
