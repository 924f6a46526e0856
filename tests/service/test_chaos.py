import subprocess
import sys

from tests.programs import need
from tests.service.chaos import arrivals_again


def test_a_short_chaos_run_keeps_the_guarantees(real_small_model):
    need("kcat")
    kinds = ["kill-source", "kill-memory", "kill-node", "freeze-sink", "rebalance", "delete-frames"]
    options = ["--faults=6", "--cameras=4", "--seconds=50", "--lanes=1", "--hang-s=5", "--apart"]
    command = [sys.executable, "-m", "tests.service.chaos", *options, *(f"--only={kind}" for kind in kinds)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=1200)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_audit_sees_one_person_arrive_again_under_a_new_id():
    def seen(seq, track_id):
        box = [10 * seq, 0, 10 * seq + 50, 100]
        return {"camera_id": "gate", "seq": seq, "track_id": track_id, "box": box, "type": "arrived"}

    events = [seen(seq, None) | {"detections": [seen(seq, 1 if seq < 30 else 2)]} for seq in range(60)]
    first, second = seen(2, 1), seen(32, 2)
    assert arrivals_again(events, [first, second], calm_objects=[first]) == [second]
    assert arrivals_again(events, [first, second], calm_objects=[first, second]) == []
