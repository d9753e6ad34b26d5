"""Credentials, certificates and token services, each of which is a server on loopback."""

import json
import os
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

import pytest
from botocore.compat import HAS_CRT
from botocore.credentials import CredentialResolver
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from store.servers import relayed, serving

import gmmsim
from benchmarks.s3_server import KEY_ID, SECRET
from gmmsim.store.media import bucket as bucket_module
from gmmsim.store.store import has_store, open_medium

pytestmark = pytest.mark.usefixtures("short_pauses")
KEY = rsa.generate_private_key(65537, 2048)
PEM = serialization.Encoding.PEM
KEY_TEXT = KEY.private_bytes(
    PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
).decode()


@pytest.fixture
def profile(bucket, monkeypatch):
    """Takes the keys out of the environment, for a profile with these lines."""

    def use(*lines):
        Path(os.environ["AWS_CONFIG_FILE"]).write_text("\n".join(["[profile lab]", *lines]))
        monkeypatch.setenv("AWS_PROFILE", "lab")
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            monkeypatch.delenv(name)

    return use


def test_keys_can_come_from_a_profile(bucket, profile, monkeypatch):
    bucket.put("note", b"hello")
    profile(f"aws_access_key_id={KEY_ID}", f"aws_secret_access_key={SECRET}")
    assert open_medium(bucket.url).get("note") == b"hello"
    monkeypatch.setenv("AWS_PROFILE", "misspelt")
    with pytest.raises(gmmsim.InputError, match="ProfileNotFound"):
        gmmsim.load(bucket.url)


def test_the_instance_role_is_not_among_the_sources_of_keys(bucket, monkeypatch):
    sources, load = [], CredentialResolver.load_credentials

    def listing(resolver):
        sources.extend(provider.METHOD for provider in resolver.providers)
        return load(resolver)

    monkeypatch.setattr(CredentialResolver, "load_credentials", listing)
    assert not has_store(bucket.url)
    assert "env" in sources and "iam-role" not in sources


@pytest.mark.skipif(HAS_CRT, reason="botocore[crt] is installed")
def test_a_login_that_needs_another_package_names_it(bucket, profile):
    profile("login_session=arn:aws:iam::123456789012:user/ada")
    with pytest.raises(gmmsim.InputError, match=r"pip install 'botocore\[crt\]'"):
        gmmsim.load(bucket.url)


def test_a_role_is_assumed_despite_a_passing_outage_of_its_service(bucket, profile, intercept):
    keys = f"<AccessKeyId>{KEY_ID}</AccessKeyId><SecretAccessKey>{SECRET}</SecretAccessKey>"
    keys += "<SessionToken></SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration>"
    result = f"<AssumeRoleWithWebIdentityResult><Credentials>{keys}</Credentials>"
    granted = f"<Response>{result}</AssumeRoleWithWebIdentityResult></Response>".encode()
    replies = [None, (503, {}, b""), (200, {}, granted)]
    intercept(lambda request, relay: replies.pop(0) if b"AssumeRole" in request.body else relay())
    bucket.put("note", b"hello")
    Path("token").write_text("from-the-pod")
    profile("role_arn=arn:aws:iam::123456789012:role/lab", "web_identity_token_file=token")
    assert open_medium(bucket.url).get("note") == b"hello"
    assert not replies


@pytest.fixture
def tls():
    """A server's context, whose certificate is in lab.pem."""
    name, now = x509.Name.from_rfc4514_string("CN=lab"), datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(
            name, name, KEY.public_key(), 1, now - timedelta(1), now + timedelta(1)
        )
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False
        )
        .sign(KEY, hashes.SHA256())
    )
    Path("lab.pem").write_bytes(certificate.public_bytes(PEM))
    Path("lab.key").write_text(KEY_TEXT)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("lab.pem", "lab.key")
    return context


def test_a_private_authority_is_trusted_through_aws_ca_bundle(bucket, tls, monkeypatch):
    monkeypatch.setattr(bucket_module, "RETRY_SECONDS", 0)
    bucket.put("note", b"hello")
    with serving(lambda request: relayed(request, bucket.port), tls) as port:
        for variable in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"):
            monkeypatch.setenv(variable, f"https://127.0.0.1:{port}")
        with pytest.raises(gmmsim.InputError, match=r"not trusted.*AWS_CA_BUNDLE"):
            has_store(bucket.url)
        for wrong in ("missing.pem", "lab.key"):
            monkeypatch.setenv("AWS_CA_BUNDLE", wrong)
            with pytest.raises(gmmsim.InputError, match=f"names {wrong}, which is no readable"):
                has_store(bucket.url)
        monkeypatch.setenv("AWS_CA_BUNDLE", "lab.pem")
        assert open_medium(bucket.url).get("note") == b"hello"


class Google:
    """Its token, impersonation and storage services. A file's content is the token that got it."""

    def __init__(self):
        self.faults, self.tokens, self.seconds = [], 0, 3600

    def answer(self, request):
        if request.command == "GET":
            headers = {"etag": '"1"', "last-modified": "Thu, 01 Jan 2026 00:00:00 GMT"}
            return 200, headers, request.headers["Authorization"].encode()
        if self.faults:
            return self.faults.pop(0)
        if request.path.endswith(":generateAccessToken"):
            token = {"accessToken": "impersonated", "expireTime": "2100-01-01T00:00:00Z"}
        else:
            self.tokens += 1
            token = {"access_token": f"token-{self.tokens}", "expires_in": self.seconds}
        return 200, {"content-type": "application/json"}, json.dumps(token).encode()

    def use(self, kind):
        Path("identity").write_text("from-the-pod")
        account = {"type": "service_account", "client_email": "a@lab", "private_key": KEY_TEXT}
        account["token_uri"] = f"{self.url}/token"
        as_other = f"{self.url}/v1/projects/-/serviceAccounts/b@lab:generateAccessToken"
        files = {
            "key": account,
            "impersonation": {
                "type": "impersonated_service_account",
                "service_account_impersonation_url": as_other,
                "source_credentials": account,
            },
            "workload identity": {
                "type": "external_account",
                "audience": "pool",
                "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
                "token_url": f"{self.url}/token",
                "credential_source": {"file": "identity"},
            },
        }
        Path("google.json").write_text(json.dumps(files[kind]))


@pytest.fixture
def google(use_port, tls, monkeypatch):
    services = Google()
    with serving(services.answer) as storage, serving(services.answer, tls) as tokens:
        services.url = f"https://127.0.0.1:{tokens}"
        services.store = f"gs://lab/{storage}"  # clients are kept by their URL
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", "lab.pem")
        monkeypatch.setenv("GOOGLE_BASE_URL", f"http://127.0.0.1:{storage}")
        monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", "google.json")
        yield services


@pytest.mark.parametrize(
    ("kind", "token"),
    [("key", "token-1"), ("impersonation", "impersonated"), ("workload identity", "token-1")],
)
def test_google_credentials_work_despite_a_passing_outage(google, kind, token):
    google.use(kind)
    google.faults = [None, (503, {}, b"busy"), (429, {}, b"")]
    medium = open_medium(google.store)
    assert [medium.get("a"), medium.get("b")] == [f"Bearer {token}".encode()] * 2


def test_a_google_token_is_renewed_and_a_lasting_outage_is_no_refusal(google, monkeypatch):
    google.use("key")
    google.seconds = 1
    medium = open_medium(google.store)
    assert [medium.get("a"), medium.get("a")] == [b"Bearer token-1", b"Bearer token-2"]
    monkeypatch.setattr(bucket_module, "RETRY_SECONDS", 0)
    google.faults = [(503, {}, b"")]
    with pytest.raises(ConnectionError, match="token service does not answer"):
        medium.get("a")
    assert medium.get("a") == b"Bearer token-3"


@pytest.mark.parametrize("kind", ["key", "impersonation", "workload identity"])
def test_google_s_refusal_is_not_tried_again_nor_quoted(google, kind):
    google.use(kind)
    google.faults = [(400, {}, b'{"error": "invalid_grant", "error_description": "hunter2"}')]
    with pytest.raises(gmmsim.InputError, match="gave no token") as caught:
        gmmsim.load(google.store)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("content", ["", "[]", '{"type": "hunter2"}'])
def test_a_malformed_google_file_is_refused_with_the_remedy(google, content):
    Path("google.json").write_text(content)
    with pytest.raises(gmmsim.InputError, match=r"malformed.*gcloud auth") as caught:
        gmmsim.load(google.store)
    assert "hunter2" not in str(caught.value)
