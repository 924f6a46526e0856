"""What can be checked of deploy/ without an engine. test_stack.py runs the containers' commands."""

import json
import os
import re
import subprocess
import tomllib

import kubernetes_validate
import pytest
import yaml

from bem_actors.settings import load_settings
from tests.operate.helpers import DEPLOY, ROOT, SECRETS, compose_config
from tests.programs import need


@pytest.fixture(scope="module")
def resources():
    return list(
        yaml.safe_load_all(subprocess.check_output([need("kustomize"), "build", DEPLOY / "kubernetes"]))
    )


def test_alert_rules():
    subprocess.run([need("promtool"), "test", "rules", DEPLOY / "prometheus/rules.test.yml"], check=True)
    rules = yaml.safe_load((DEPLOY / "prometheus/rules.yml").read_text())["groups"][0]["rules"]
    for alert in (rule for rule in rules if "alert" in rule):
        assert alert["annotations"]["action"]
        assert alert["alert"] in (DEPLOY / "prometheus/rules.test.yml").read_text()
        assert alert["alert"] in (ROOT / "docs/monitoring.md").read_text()


@pytest.mark.parametrize("missing", SECRETS)
def test_compose_has_no_default_password(missing):
    done = compose_config(secrets=SECRETS | {missing: ""})
    assert done.returncode and missing in done.stderr


def test_compose_opens_only_loopback_and_mounts_what_exists():
    services = json.loads(compose_config("compose.gpu.yaml").stdout)["services"].values()
    assert {port["host_ip"] for service in services for port in service.get("ports", [])} == {"127.0.0.1"}
    mounts = [
        volume["source"] for service in services for volume in service["volumes"] if volume["type"] == "bind"
    ]
    assert mounts and all(map(os.path.exists, mounts))


def test_the_image_is_not_root_and_its_context_holds_the_package():
    assert re.findall(r"^USER (.*)", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE) == ["10001"]
    allowed = re.findall(r"^!(.*)", (DEPLOY / "Dockerfile.dockerignore").read_text(), re.MULTILINE)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needed = [
        *project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"],
        project["project"]["readme"],
    ]
    assert {path.split("/")[0] for path in needed} <= set(allowed)


def test_kubernetes_resources_are_valid(resources):
    """Operators' kinds have no schema here, but the pods inside a RayCluster do."""
    cluster = next(resource["spec"] for resource in resources if resource["kind"] == "RayCluster")
    pods = [
        {
            "apiVersion": "v1",
            "kind": "PodTemplate",
            "metadata": {"name": "ray"},
            "template": group["template"],
        }
        for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"])
    ]
    built_in = [r for r in resources if r["kind"] not in ("RayCluster", "PodMonitor", "PrometheusRule")]
    for resource in built_in + pods:
        kubernetes_validate.validate(resource, "1.33", strict=True)
    assert not [resource for resource in resources if resource["kind"] in ("Secret", "Service", "Ingress")]


@pytest.mark.parametrize("command", ["run", "watch", "notify"])
def test_the_pods_settings_load(resources, monkeypatch, command):
    pods = (r["spec"]["template"]["spec"] for r in resources if r["kind"] in ("StatefulSet", "Deployment"))
    [pod] = (pod for pod in pods if command in pod["containers"][0]["args"][0].split())
    for variable in pod["containers"][0]["env"]:
        monkeypatch.setenv(variable["name"], variable.get("value", "from-a-secret-or-the-pod"))
    settings = load_settings(DEPLOY / "kubernetes/bem.toml")
    assert settings.kafka.password.get_secret_value() == "from-a-secret-or-the-pod"
    assert {port["containerPort"] for port in pod["containers"][0].get("ports", [])} <= {
        settings.metrics_port
    }
