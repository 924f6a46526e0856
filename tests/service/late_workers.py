"""A service that starts on a head with no cores, as on Kubernetes: `python -m tests.service.late_workers`."""

import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from bem_actors.settings import load_settings
from tests.service.chaos import LocalCluster
from tests.service.traffic import Traffic, actors, street
from tests.support import RunningService, wait_for


def main():
    with ExitStack() as stack:
        cluster = LocalCluster(stack, Path(stack.enter_context(tempfile.TemporaryDirectory())))
        cluster.add_node(cores=0)
        settings = load_settings(ray_address=cluster.address)
        service = RunningService(settings)
        stack.push(service)
        wait_for(lambda: service.waiting_for() == "waiting for a detector", "the service to join the head")
        worker = cluster.add_node(cores=8)
        with Traffic(settings) as traffic:
            wait_for(lambda: len(actors("Sink")) == 2, "a lane for every four cores")
            assert traffic.through(street("gate", seconds=1))[0]["detections"]
        for kind in ("Source", "Memory", "Sink"):
            found = wait_for(partial(actors, kind), f"a {kind}")
            assert all(worker in process.parents() for process in found), f"a {kind} is on the head"


if __name__ == "__main__":
    main()
