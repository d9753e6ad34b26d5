"""A bucket's credentials and endpoint, from the standard environment.

Left without credentials, the client asks the cloud's metadata address for some. So it is always
handed credentials, and that address is asked only if the user has set GMMSIM_INSTANCE_ROLE=1.

Of a library's error only the kind is passed on: its text can quote a credentials file, a helper
program's output or a token.
"""

import os
import re
import ssl
import threading
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import botocore.session
import google.auth
from botocore import exceptions as aws_errors
from botocore.config import Config
from botocore.configprovider import ConfiguredEndpointProvider
from google.auth.credentials import with_scopes_if_required
from google.auth.exceptions import TransportError
from google.auth.transport.requests import Request

from gmmsim.errors import InputError
from gmmsim.store.media.medium import is_passing

_SWITCH = "GMMSIM_INSTANCE_ROLE"
_ENDPOINT = re.compile(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/[\w./-]*)?", re.ASCII)
_TOKEN_SECONDS = 10
_GOOGLE_ACCOUNTS = (
    "GOOGLE_SERVICE_ACCOUNT",
    "GOOGLE_SERVICE_ACCOUNT_PATH",
    "GOOGLE_SERVICE_ACCOUNT_KEY",
)
# Impersonation needs the whole platform's scope. The account's roles still limit what it may do.
_GOOGLE_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_GOOGLE_REMEDY = (
    "Set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`"
)


class Aws:
    def __init__(self) -> None:
        try:
            session = botocore.session.Session()
            # One short try at a token service, since the bucket tries again.
            once = {"total_max_attempts": 1}
            session.set_default_client_config(
                Config(connect_timeout=5, read_timeout=_TOKEN_SECONDS, retries=once)
            )
            if not _may_use_instance_role():
                session.get_component("credential_provider").remove("iam-role")
                session.set_config_variable("defaults_mode", "legacy")  # `auto` asks for the region
            self._credentials = session.get_credentials()
            self._region = os.environ.get("AWS_REGION") or session.get_config_variable("region")
            self._endpoint = ConfiguredEndpointProvider(
                session.full_config, session.get_scoped_config(), "s3"
            ).provide()
            bundle = session.get_config_variable("ca_bundle")
        except Exception as error:
            raise InputError(f"{_aws_failure(error)}.") from None
        if self._endpoint and not _ENDPOINT.fullmatch(self._endpoint):
            raise InputError("AWS_ENDPOINT_URL must look like https://host or http://host:port.")
        if self._credentials is None:
            raise _none_found(
                "AWS", "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
            )
        self._session = session
        self._certificates = _certificates(bundle) if bundle else None

    def settings(self) -> dict[str, str]:
        """The client's, as of now: temporary credentials are renewed in a long run."""
        try:
            keys = self._credentials.get_frozen_credentials()
        except Exception as error:
            raise _aws_failure(error) from None
        if not (keys.access_key and keys.secret_key):
            raise PermissionError("the AWS credentials have an empty key")
        settings = {
            "access_key_id": keys.access_key,
            "secret_access_key": keys.secret_key,
            "session_token": keys.token,
            "region": self._region,
            "endpoint": self._endpoint,
            "root_certificate": self._certificates,
        }
        # The client panics at a stray line ending, as a file from Windows leaves in a variable.
        return {name: value.strip() for name, value in settings.items() if value}

    def find_region(self, bucket: str) -> bool:
        """Take on the region that the server names for a bucket. True if that is a change."""
        reply: dict[str, Any] = {}
        # Sent on with no region named, botocore asks again until its stack is full.
        with suppress(aws_errors.BotoCoreError, ValueError, RecursionError):
            client = self._session.create_client("s3", self._region, endpoint_url=self._endpoint)
            try:
                reply = client.head_bucket(Bucket=bucket)
            except aws_errors.ClientError as error:  # a refusal names the region too
                reply = error.response
        headers = reply.get("ResponseMetadata", {}).get("HTTPHeaders", {})
        before, self._region = self._region, headers.get("x-amz-bucket-region", self._region)
        return bool(self._region != before)


class Google:
    def __init__(self) -> None:
        self._renewing = threading.Lock()
        # Stays None for a service account's variables and the machine's role: the client's job.
        self._credentials: Any = None
        if any(map(os.environ.get, _GOOGLE_ACCOUNTS)):
            return
        gcloud = Path(os.environ.get("CLOUDSDK_CONFIG") or os.path.expanduser("~/.config/gcloud"))
        login = gcloud / "application_default_credentials.json"
        if file := os.environ.get("GOOGLE_APPLICATION_CREDENTIALS") or (login.exists() and login):
            self._credentials = _google_credentials(str(file))
        elif not _may_use_instance_role():
            raise _none_found("Google", _GOOGLE_REMEDY)

    def settings(self) -> dict[str, str]:
        """The client's, as of now: a token lasts for an hour."""
        if self._credentials is None:
            return {}
        with self._renewing:
            try:
                if not self._credentials.valid:
                    self._credentials.refresh(_ask_token_service)
            except (ConnectionError, TransportError):
                raise ConnectionError("Google's token service does not answer") from None
            except Exception as error:
                raise PermissionError(
                    f"Google gave no token for these credentials ({type(error).__name__}); "
                    "`gcloud auth application-default print-access-token` shows why"
                ) from None
            return {"bearer_token": self._credentials.token}


def _google_credentials(file: str) -> Any:
    """A service account's key, a login, an impersonation or a workload identity."""
    try:
        with warnings.catch_warnings():
            # It warns against files from strangers. This one is the user's own.
            warnings.simplefilter("ignore", DeprecationWarning)
            # With scopes, loading would already go to the network.
            credentials, _ = google.auth.load_credentials_from_file(file)
        return with_scopes_if_required(credentials, _GOOGLE_SCOPES)
    except Exception:
        # Not the variable's value, which by a common mistake is the key itself.
        raise InputError(
            f"the file of Google credentials is missing or malformed. {_GOOGLE_REMEDY}."
        ) from None


def _ask_token_service(*arguments: Any, **keywords: Any) -> Any:
    """The library takes an outage for a refusal with some kinds of credentials, so this tells."""
    reply = Request()(*arguments, **keywords | {"timeout": _TOKEN_SECONDS})
    if is_passing(reply.status):
        raise ConnectionError
    return reply


def _certificates(bundle: str) -> str:
    try:
        ssl.create_default_context(cafile=bundle)
        return Path(bundle).read_text(errors="replace")
    except OSError:
        raise InputError(
            f"AWS_CA_BUNDLE, or the profile's ca_bundle, names {bundle}, which is no readable file "
            "of PEM certificates."
        ) from None


def _aws_failure(error: Exception) -> OSError:
    if isinstance(error, aws_errors.MissingDependencyException):
        return PermissionError(
            "these AWS credentials, such as those of `aws login`, need one more package: "
            "run `pip install 'botocore[crt]'`"
        )
    away = isinstance(
        error,
        aws_errors.ConnectionError
        | aws_errors.HTTPClientError
        | aws_errors.CredentialRetrievalError,
    )
    if isinstance(error, aws_errors.ClientError):
        away = is_passing(error.response["ResponseMetadata"]["HTTPStatusCode"])
    return (ConnectionError if away else PermissionError)(
        f"the AWS credentials cannot be loaded ({type(error).__name__}); "
        "`aws sts get-caller-identity` shows why"
    )


def _may_use_instance_role() -> bool:
    return os.environ.get(_SWITCH, "").lower() in ("1", "true")


def _none_found(provider: str, remedy: str) -> InputError:
    if _may_use_instance_role():
        return InputError(f"no {provider} credentials were found, nor an instance role. {remedy}.")
    return InputError(
        f"no {provider} credentials were found. {remedy}. On a cloud machine, {_SWITCH}=1 uses "
        "the machine's own role."
    )
