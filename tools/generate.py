"""Run by `make generate`."""

import json
from pathlib import Path

import yaml

from tools import dashboards, messages, settings_reference

ROOT = Path(__file__).parents[1]


def generated_files() -> dict[str, str]:
    """The text that each generated file should have, by its path."""
    documents = {
        **{f"schemas/json/{name}.json": schema for name, schema in messages.json_schemas().items()},
        "schemas/asyncapi.json": messages.asyncapi(),
        "deploy/grafana/dashboards/fleet.json": dashboards.fleet(),
        "deploy/grafana/dashboards/camera.json": dashboards.camera(),
    }
    return {
        **{path: json.dumps(document, indent=2) + "\n" for path, document in documents.items()},
        "docs/settings.md": settings_reference.page(),
        "deploy/kubernetes/rules.yaml": _prometheus_rule(),
    }


def _prometheus_rule() -> str:
    source = "deploy/prometheus/rules.yml"
    resource = {
        "apiVersion": "monitoring.coreos.com/v1",
        "kind": "PrometheusRule",
        "metadata": {"name": "bem"},
        "spec": yaml.safe_load((ROOT / source).read_text()),
    }
    return f"# Written by `make generate` from {source}.\n" + yaml.safe_dump(resource, sort_keys=False)


if __name__ == "__main__":
    for path, text in generated_files().items():
        (ROOT / path).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / path).write_text(text, encoding="utf-8")
