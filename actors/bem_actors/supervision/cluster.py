"""Joins a Ray cluster, or starts a local one that stays on loopback and calls nobody."""

import logging
import os
import secrets
import signal
import site
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import bem
import bem_actors
import bem_schemas
from bem.errors import BemError
from bem_actors.settings import Settings

REAL_HOME = "STREAM_REAL_HOME"
FOR_ACTORS = {
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "2",
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",  # page faults are dear, above all in a virtual machine
}
READ_ON_IMPORT = {
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",  # no address: Ray posts a report even when they are off
}
LOCAL_SYSTEM = {
    "worker_niceness": 0,  # Ray's default of 15 would put the actors behind everything else on the machine
    "enable_metrics_collection": False,
    "enable_timeline": False,
    "task_events_report_interval_ms": 0,
    "prestart_worker_first_driver": False,
    "enable_worker_prestart": False,
    "raylet_report_resources_period_milliseconds": 1000,
}
OBJECT_STORE_BYTES_PER_CORE = 128 * 2**20
LEAST_OBJECT_STORE_BYTES = 80 * 2**20


def ray_address(settings: Settings) -> str | None:
    address = settings.ray_address or os.environ.get("RAY_ADDRESS")
    return None if address == "local" else address or None


@contextmanager
def connected(settings: Settings) -> Iterator[None]:
    """Ray must not have been imported before: it reads some of its settings then."""
    os.environ.update(READ_ON_IMPORT)
    with ExitStack() as stack:
        if address := ray_address(settings):
            code = {"py_modules": [bem, bem_actors, bem_schemas], "env_vars": FOR_ACTORS}
            _init(stack, address=address, runtime_env=code)
        else:
            stay_on_loopback()
            home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bem-ray-")))
            with environment(private_home(home) | FOR_ACTORS | _chosen_gpu(settings.device)), _bare_head():
                _init(
                    stack,
                    address="local",
                    include_dashboard=False,
                    object_store_memory=_object_store_bytes(),
                    _system_config=dict(LOCAL_SYSTEM),
                )
        yield


def stay_on_loopback() -> None:
    """For a Ray that is started from this process. A token keeps the machine's other users out of it."""
    if "ray" in sys.modules and os.environ.get("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER") != "0":
        raise BemError("Ray was imported before the service could keep it on loopback: import it afterwards")
    os.environ.update(READ_ON_IMPORT, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_AUTH_MODE="token")
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))


@contextmanager
def environment(variables: dict[str, str]) -> Iterator[None]:
    """Sets variables for the processes that are started meanwhile. Ray has no argument for that."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)


def private_home(folder: Path) -> dict[str, str]:
    """A head node asks cloud metadata addresses where it runs, unless its home has this file."""
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    return {"HOME": str(folder), REAL_HOME: str(Path.home()), "PYTHONUSERBASE": site.getuserbase()}


@contextmanager
def _bare_head() -> Iterator[None]:
    """One machine needs no autoscaler, dashboard or relay of logs. `ray.init` cannot leave them out."""
    from ray._private.node import Node

    with ExitStack() as stack:
        for name in "start_monitor", "start_api_server", "start_log_monitor":
            stack.callback(setattr, Node, name, getattr(Node, name))
            setattr(Node, name, lambda *_, **__: None)
        yield


def _object_store_bytes() -> int:
    """By the cores and the memory that this process may use, which in a container are not the host's."""
    from ray._common.utils import get_system_memory
    from ray._private.utils import get_num_cpus

    by_cores = max(int(get_num_cpus()), 4) * OBJECT_STORE_BYTES_PER_CORE
    by_memory: int = get_system_memory() // 4
    return max(min(by_cores, by_memory, 2**31), LEAST_OBJECT_STORE_BYTES)


def _chosen_gpu(device: str) -> dict[str, str]:
    """Ray numbers each actor's GPUs from 0, so `cuda:N` is met by showing Ray that one alone."""
    if not device.startswith("cuda:"):
        return {}
    index, visible = device.removeprefix("cuda:"), os.environ.get("CUDA_VISIBLE_DEVICES")
    return {"CUDA_VISIBLE_DEVICES": visible.split(",")[int(index)] if visible else index}


def _init(stack: ExitStack, **options: Any) -> None:
    import ray

    ours = signal.getsignal(signal.SIGTERM)
    stack.callback(ray.shutdown, wait_for_processes=True)
    try:
        ray.init(log_to_driver=False, logging_level=logging.ERROR, **options)
    except Exception as error:  # Ray raises anything from Exception itself to AssertionError
        cause = " ".join(str(error).split())[:500] or type(error).__name__
        if options["address"] == "local":
            raise BemError(f"Cannot start Ray: {cause} (Its files and logs go under RAY_TMPDIR.)") from None
        raise BemError(f"Cannot use Ray at {options['address']}: {cause}") from None
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, ours)  # Ray's own handler exits with no drain
