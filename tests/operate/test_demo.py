import ipaddress
import re
import time
from contextlib import suppress

import httpx
import psutil

from tests.detectors.models import real_model
from tests.operate.helpers import Process, bem
from tests.support import BEM, wait_for


def test_the_demo_suppresses_the_poster_stays_on_loopback_and_leaves_nothing(broker):
    """`broker` and `real_model` have made the one-time downloads."""
    family, hosts, pictured = set(), set(), False
    with Process([*BEM, "demo", "--model", real_model()]) as demo:

        def has_ended():
            nonlocal pictured
            with suppress(psutil.Error):
                parent = psutil.Process(demo.popen.pid)
                family.update([parent, *parent.children(recursive=True)])
            pids = {process.pid for process in family}
            for socket in psutil.net_connections():
                if socket.pid in pids:
                    hosts.update(address.ip for address in (socket.laddr, socket.raddr) if address)
            if not pictured and (page := re.search(r"Live page: (\S+)\?token=", demo.output())):
                event = httpx.get(f"{page[1]}api/event?camera=gate", timeout=60)
                if event.is_success:
                    query = {"frame": event.json()["event_id"], "side": 64}
                    pictured = httpx.get(f"{page[1]}api/picture", params=query, timeout=60).is_success
            time.sleep(1)
            return demo.popen.poll() is not None

        wait_for(has_ended, "the demo to end", limit_s=900)
        output = demo.output()

    assert demo.popen.returncode == 0
    assert pictured
    suppressed, reported = counts(r"poster was suppressed (\S+) times and reported (\S+)", output)
    kept, lost = counts(r"walkers were kept (\S+) times and taken for background (\S+)", output)
    assert suppressed > 20 and reported <= suppressed / 20
    assert kept > 20 and lost == 0
    addresses = [ipaddress.ip_address(host.removeprefix("::ffff:")) for host in hosts]
    assert addresses and [address for address in addresses if not address.is_loopback] == []
    wait_for(lambda: not any(map(is_alive, family)), "the demo's processes to end", limit_s=30)


def counts(pattern, text):
    return [int(number.replace(",", "")) for number in re.search(pattern, text).groups()]


def is_alive(process):
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def test_a_model_that_the_user_named_is_never_swapped(settings):
    done = bem(settings, "demo", "--model", "/no/such/model.pt")
    assert done.returncode == 1
    assert "no model at" in done.stderr
