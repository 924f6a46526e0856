"""What the package files declare, against the source."""

import ast
import sys
import tomllib
from collections import defaultdict
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
FULL, LIGHT = (tomllib.loads((ROOT / folder / "pyproject.toml").read_text()) for folder in (".", "light"))
PACKAGES = FULL["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]


def nodes_of_the_product():
    for package in PACKAGES:
        for file in (ROOT / package).rglob("*.py"):
            for node in ast.walk(ast.parse(file.read_text("utf-8"))):
                yield str(file.relative_to(ROOT)), node


def test_every_library_that_is_imported_is_declared():
    imported = set()
    for _, node in nodes_of_the_product():
        if isinstance(node, ast.Import):
            imported |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            imported.add(node.module.partition(".")[0])
    libraries = imported - sys.stdlib_module_names - {Path(package).name for package in PACKAGES}
    project, providers = FULL["project"], packages_distributions()
    lines = project["dependencies"] + project["optional-dependencies"]["supervision"]
    declared = {canonicalize_name(Requirement(line).name) for line in lines}
    assert [name for name in libraries if not declared & set(map(canonicalize_name, providers[name]))] == []


def test_the_light_install_is_a_part_of_the_full_one():
    assert set(LIGHT["project"]["dependencies"]) < set(FULL["project"]["dependencies"])
    assert LIGHT["project"]["version"] == FULL["project"]["version"]
    included = LIGHT["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    assert list(included) == [f"../{package}" for package in PACKAGES]


def test_no_class_name_is_defined_twice():
    files = defaultdict(list)
    for file, node in nodes_of_the_product():
        if isinstance(node, ast.ClassDef):
            files[node.name].append(file)
    assert {name: places for name, places in files.items() if len(places) > 1} == {}
