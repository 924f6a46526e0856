"""Apache Kafka's jars: fetched once by Maven coordinate, and checked against jars.txt at every start."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
from filelock import FileLock
from jgo.maven import MavenContext
from platformdirs import user_cache_path

from bem.errors import BemError

PINS = Path(__file__).with_name("jars.txt")


def kafka_jars(listing: Path | None = None) -> list[Path]:
    """`listing` names the jars of another version, in the form of jars.txt."""
    cache = user_cache_path("bem-stream", ensure_exists=True) / "kafka"
    maven = MavenContext(repo_cache=cache, timeout=30)
    pins = dict(line.split() for line in (listing or PINS).read_text().splitlines())
    with FileLock(cache.with_suffix(".lock")), ThreadPoolExecutor(8) as pool:
        if not cache.exists():
            click.echo(f"Fetching Apache Kafka (41 MB, once) into {cache}", err=True)
        try:
            return list(pool.map(lambda pin: _jar(maven, *pin), pins.items()))
        except (OSError, RuntimeError, ValueError) as error:
            pool.shutdown(cancel_futures=True)
            raise BemError(
                f"Cannot fetch Apache Kafka ({error}). Give a broker of your own with --bootstrap, "
                "or use `bem filter`, which needs none."
            ) from None


def _jar(maven: MavenContext, coordinate: str, sha256: str) -> Path:
    group, name, version = coordinate.split(":")
    artifact = maven.project(group, name).at_version(version).artifact()
    for _ in range(2):  # a download that was cut short leaves part of a file in the cache
        path: Path = artifact.resolve()
        if hashlib.sha256(path.read_bytes()).hexdigest() == sha256:
            return path
        if path.is_relative_to(maven.repo_cache):
            path.unlink()
    raise ValueError(f"{coordinate} does not have its pinned checksum")
