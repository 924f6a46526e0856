"""Settings as users write them."""

import pytest

from bem.errors import BemError
from bem_actors.settings import load_settings

TOML = 'conf = 0.3\nimgsz = 320\ngroup = "file"\n\n[cameras."Gate 1"]\nconf = 0.5\n\n[kafka]\nsecurity_protocol = "SASL_SSL"\nusername = "me"\n'  # noqa: E501
OAUTH = "[kafka]\nsecurity_protocol = 'SASL_SSL'\nsasl_mechanism = 'OAUTHBEARER'\nusername = 'me'\npassword = 'hunter2'\n"  # noqa: E501


def written(tmp_path, content):
    path = tmp_path / "bem.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize(
    "saved", [TOML, "\ufeff" + TOML, TOML.replace("\n", "\r\n"), TOML.replace("\n", "\r")]
)
def test_flags_come_before_variables_and_those_before_the_file(tmp_path, monkeypatch, saved):
    monkeypatch.setenv("BEM_CONF", "0.4")
    monkeypatch.setenv("BEM_IMGSZ", "416")
    monkeypatch.setenv("BEM_KAFKA__PASSWORD", "12345\n")  # as from a file
    settings = load_settings(written(tmp_path, saved), imgsz=512, model=None)
    assert (settings.group, settings.conf, settings.imgsz, settings.model) == ("file", 0.4, 512, "yolo11n.pt")
    assert (settings.kafka.username, settings.kafka.password.get_secret_value()) == ("me", "12345")
    assert settings.for_camera("Gate 1").conf == 0.5


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("bootsrap = 'a:1'", r"Unknown setting bootsrap \(did you mean bootstrap"),
        ("_env_file = 'x'", "Unknown setting _env_file"),
        ("[cameras.gate]\nclass = ['person']", "Unknown setting cameras.gate.class"),
        ("conf = 25", "Wrong setting conf"),
        ("bootstrap = 'kafka://me:hunter2@host:9092'", "Wrong setting bootstrap: expected HOST:PORT"),
        ("[kafka]\npassword = 'hunter2'", "Wrong setting kafka: .* needs security_protocol"),
        ("[kafka]\npasword = 'hunter2'", "Unknown setting kafka.pasword"),
        ("[kafka]\npassword = hunter2", "not valid TOML: .*line 2"),
        (OAUTH, "either token_url or token_command"),
        (f"{OAUTH}token_url = 'http://hunter2.example/token'", "token_url must begin with https"),
        ("[kafka]\ntoken_command = ['hunter2']", "need sasl_mechanism OAUTHBEARER"),
        ("conf = 0.3".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_mistake_is_named_and_its_value_is_not_shown(tmp_path, content, message):
    with pytest.raises(BemError, match=message) as refusal:
        load_settings(written(tmp_path, content))
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("variable", "message"),
    [
        ("BEM_MODLE", "BEM_MODLE .*did you mean BEM_MODEL"),
        ("BEM_CONF__X", "BEM_CONF__X"),
        ("BEM_KAFKA__USER", "kafka.user"),
        ("BEM_CAMERAS", "must be JSON"),
    ],
)
def test_a_mistaken_variable_is_named(monkeypatch, variable, message):
    monkeypatch.setenv(variable, "x")
    with pytest.raises(BemError, match=message):
        load_settings()
