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
        settings = load_settings(ray_address=cluster.address, lane_cores=3, detectors=1)
        service = RunningService(settings)
        stack.push(service)

        def waits_for(what):
            wait_for(lambda: service.waiting_for() == f"waiting for {what}", f"the service to want {what}")

        waits_for("a detector")
        cluster.add_node(cores=8)  # the detector takes them all
        waits_for("a node for a lane")
        with Traffic(settings) as traffic:
            # 12 cores call for three lanes, of which one fits. It serves every partition meanwhile.
            first = cluster.add_node(cores=4)
            wait_for(service.ready, "the service to be ready")
            assert all(traffic.through(street("gate", seconds=1), partition=n) for n in (0, 7))
            second = cluster.add_node(cores=4)
            for worker in (first, second):
                for kind in ("Source", "Memory", "Sink"):
                    wait_for(partial(actors, kind, worker.pid), f"a {kind} on each new worker")


if __name__ == "__main__":
    main()
