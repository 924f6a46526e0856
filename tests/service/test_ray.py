"""Ray as it is in containers and on clusters."""

import subprocess
import sys

from tests.support import BEM, environment

STORE_IN_A_CONTAINER = """
from functools import partial
from bem_actors.settings import Settings
from bem_actors.supervision import cluster
cluster.stay_on_loopback()
import ray._common.utils as utils, ray, sys
utils.get_system_memory = partial(utils.get_system_memory, sys.argv[1])
ray.init = lambda **options: print(options["object_store_memory"])
with cluster.connected(Settings()):
    pass
"""


def run(command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


def test_lanes_reserve_cores_and_follow_workers_that_come_late(small):
    done = run([sys.executable, "-m", "tests.service.late_workers"], env=environment(small(memories=1)))
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_object_store_fits_the_containers_limit(tmp_path):
    (tmp_path / "memory.max").write_text(str(2**30))
    done = run([sys.executable, "-c", STORE_IN_A_CONTAINER, tmp_path / "memory.max"])
    assert int(done.stdout) == 2**28, done.stderr


def test_a_ray_that_cannot_start_is_one_line(small):
    done = run([*BEM, "run"], env=environment(small()) | {"RAY_OVERRIDE_RESOURCES": '{"CPU": "many"}'})
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert done.stderr.splitlines()[-1].startswith("Error: Cannot start Ray")
