"""TLS, mutual TLS and SASL against the real broker."""

import base64
import json
import subprocess
import threading
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest
from kafka.admin import ScramMechanism, UserScramCredentialUpsertion

from bem.errors import BemError
from bem_actors.kafka import clients
from bem_actors.kafka.errors import KafkaUnavailable
from bem_actors.kafka.topics import ensure_topics
from bem_cli.broker import Broker
from tests.programs import need
from tests.service.traffic import Traffic, street
from tests.support import BEM, environment, free_port, isolated_settings

PASSWORD = "correct-horse-battery"
MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
PROTOCOLS = "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL"


def certificate(folder, name):
    """An authority as openssl makes it by default, and a file with a key and its certificate for loopback."""
    signed = "-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1"
    (folder := folder / name).mkdir()
    for stem, extra in ("ca", ""), (name, signed):
        request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN={stem} -keyout {stem}.key -out {stem}.crt"
        command = [need("openssl"), *request.split(), *extra.split()]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    both = folder / f"{name}.pem"
    both.write_text(both.with_suffix(".key").read_text() + both.with_suffix(".crt").read_text())
    return folder / "ca.crt", both


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    """Makes settings for the listener `sasl` or `mutual`."""
    folder = tmp_path_factory.mktemp("tls")
    (server_ca, server), (client_ca, client) = (
        certificate(folder, "server"),
        certificate(folder, "client"),
    )
    addresses = {"sasl": f"127.0.0.1:{free_port()}", "mutual": f"127.0.0.1:{free_port()}"}
    module, jaas = "org.apache.kafka.common.security", "listener.name.sasl_ssl.{}.sasl.jaas.config"
    properties = {
        "listeners": f"SASL_SSL://{addresses['sasl']},SSL://{addresses['mutual']}",
        "listener.security.protocol.map": PROTOCOLS,
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": server,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": client_ca,
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": ",".join([*MECHANISMS, "OAUTHBEARER"]),
        jaas.format(
            "oauthbearer"
        ): f'{module}.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";',
        jaas.format("plain"): f'{module}.plain.PlainLoginModule required user_bem="{PASSWORD}";',
        jaas.format("scram-sha-256"): f"{module}.scram.ScramLoginModule required;",
        jaas.format("scram-sha-512"): f"{module}.scram.ScramLoginModule required;",
    }
    with Broker(properties=properties) as broker:
        with closing(clients.admin(isolated_settings(broker))) as admin:
            for mechanism in (ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512):
                admin.alter_user_scram_credentials([UserScramCredentialUpsertion("bem", mechanism, PASSWORD)])
        tables = {
            "sasl": {"security_protocol": "SASL_SSL", "username": "bem", "password": PASSWORD},
            "mutual": {"security_protocol": "SSL", "cert_file": client},
        }

        def settings(listener, changes=None, **others):
            kafka = tables[listener] | {"ca_file": server_ca} | (changes or {})
            return isolated_settings(broker, bootstrap=addresses[listener], kafka=kafka, **others)

        yield settings


def test_the_service_and_its_commands_run_over_sasl_and_tls(secure, real_small_model, run_service):
    settings = secure("sasl", {"sasl_mechanism": "SCRAM-SHA-512"}, model=real_small_model, imgsz=320)
    service = run_service(settings)
    with Traffic(settings) as traffic:
        assert traffic.through(street("gate", seconds=1))[0]["detections"]
    for arguments in (["tail", "--from-start", "--count=1"], ["camera", "reset", "gate"]):
        subprocess.run([*BEM, *arguments], env=environment(settings), check=True, timeout=300)
    family = psutil.Process(service.process.pid).children(recursive=True)
    logs = {file.path for process in family for file in process.open_files() if "/logs/" in file.path}
    assert logs and subprocess.run(["grep", "-qs", PASSWORD, *logs]).returncode != 0
    shown = [service.log(), service.metrics(), repr(settings), *(" ".join(p.cmdline()) for p in family)]
    assert not any(PASSWORD in text for text in shown)


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_a_wrong_password_is_refused_and_not_retried(secure, mechanism):
    clients.admin(secure("sasl", {"sasl_mechanism": mechanism})).close()
    wrong = secure("sasl", {"sasl_mechanism": mechanism, "password": "not-the-password"})
    for connect in (clients.admin, clients.consumer, clients.producer):
        with pytest.raises(BemError, match=r"wrong kafka\.username or kafka\.password") as refusal:
            connect(wrong)
        assert not isinstance(refusal.value, KafkaUnavailable)


def test_run_says_in_one_line_that_the_password_is_wrong(secure, real_small_model):
    wrong = secure("sasl", {"password": "not-the-password"}, model=real_small_model)
    done = subprocess.run([*BEM, "run"], env=environment(wrong), capture_output=True, text=True, timeout=300)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("Error: Kafka refused the login")
    assert "not-the-password" not in done.stderr and "Traceback" not in done.stderr


def token(valid_s):
    """An unsigned JWT, which is what Kafka's default validator takes."""
    claims = {"sub": "bem", "iat": int(time.time()) - 1000, "exp": int(time.time()) + valid_s}
    parts = (
        base64.urlsafe_b64encode(json.dumps(part).encode()).decode() for part in ({"alg": "none"}, claims)
    )
    return "".join(f"{part.rstrip('=')}." for part in parts)


class OAuthServer(BaseHTTPRequestHandler):
    def do_POST(self):
        form = self.rfile.read(int(self.headers["Content-Length"]))
        known = (
            self.headers["Authorization"] == f"Basic {base64.b64encode(f'bem:{PASSWORD}'.encode()).decode()}"
        )
        self.send_response(200 if known and form == b"grant_type=client_credentials&scope=kafka" else 401)
        self.end_headers()
        self.wfile.write(json.dumps({"access_token": token(600)}).encode())


def test_oauthbearer_takes_its_token_from_a_server(secure, refusing):
    with HTTPServer(("127.0.0.1", 0), OAuthServer) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/token"
        oauth = {"sasl_mechanism": "OAUTHBEARER", "token_url": url, "token_scope": "kafka"}
        try:
            assert ensure_topics(secure("sasl", oauth)) == 8
            with pytest.raises(BemError, match="token_url answers 401"):
                clients.admin(secure("sasl", oauth | {"password": "not-the-password"}))
        finally:
            server.shutdown()
    with pytest.raises(KafkaUnavailable, match=r"Cannot reach kafka\.token_url"):
        clients.admin(secure("sasl", oauth | {"token_url": f"http://{refusing}/token"}))


def test_oauthbearer_takes_its_token_from_a_command(secure):
    def by(*command):
        return secure(
            "sasl",
            {"sasl_mechanism": "OAUTHBEARER", "token_command": command, "username": None, "password": None},
        )

    for connect in (clients.admin, clients.consumer, clients.producer):
        connect(by("echo", token(600))).close()
    with pytest.raises(BemError, match="does not take the token"):
        clients.admin(by("echo", token(-600)))
    with pytest.raises(BemError, match=r"Cannot run kafka\.token_command /no/such/signer"):
        clients.admin(by("/no/such/signer"))


def test_mutual_tls_checks_both_ends(secure):
    clients.admin(secure("mutual")).close()
    for missing in ("cert_file", "ca_file"):
        with pytest.raises(BemError, match="TLS to Kafka failed"):
            clients.admin(secure("mutual", {missing: None}))
