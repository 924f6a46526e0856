import subprocess
import sys

from tests.programs import need


def test_a_short_chaos_run_keeps_the_guarantees(model):
    need("kcat")
    kinds = ["kill-source", "kill-memory", "kill-node", "freeze-sink", "rebalance"]
    options = ["--faults=5", "--cameras=4", "--seconds=50", "--lanes=1", "--hang-s=5", "--apart"]
    command = [sys.executable, "-m", "tests.service.chaos", *options, *(f"--only={kind}" for kind in kinds)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=1200)
    assert done.returncode == 0, done.stdout + done.stderr
