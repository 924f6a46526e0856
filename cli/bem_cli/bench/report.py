"""The figures of a run, and their table."""

from dataclasses import dataclass, field
from math import inf

from rich.console import Console
from rich.table import Column, Table

from bem_cli.bench.results import Load, Timing

KEPT_UP, BEHIND_MS = 0.95, 2000


@dataclass
class Conditions:
    model: str
    device: str
    cores: int
    cameras: int


@dataclass
class BenchReport(Conditions):
    ours: Timing
    looked_at: float = 1.0
    paced: Timing | None = None
    trials: dict[str, float] = field(default_factory=dict)
    """Frames a second of each way to run the peer."""
    peer: Timing | None = None
    ratio: float | None = None
    agreement: dict[str, int] | None = None


@dataclass
class WholeWayReport(Conditions):
    ours: Load
    trials: dict[str, float] = field(default_factory=dict)
    peer: str | None = None
    peer_cores: float | None = None
    """What it would need for all the cameras."""
    ratio: float | None = None


def show(report: BenchReport | WholeWayReport) -> None:
    console = Console(markup=False, highlight=False, soft_wrap=True)
    console.print(f"\n{report.model} on {report.device}, {report.cores} cores, {report.cameras} cameras")
    if isinstance(report, WholeWayReport):
        _show_load(report, console)
    else:
        _show_rates(report, console)
    if report.ratio:
        console.print(f"Ratio: {report.ratio:.2f}x the peer")


def _show_load(report: WholeWayReport, console: Console) -> None:
    load, cameras = report.ours, report.cameras
    table = Table("", Column("Cores", justify="right"), Column("Cameras\na core", justify="right"), box=None)
    used, publisher = sum(load.cores.values()), load.cores.get("publisher", 0)
    rows = {f"Ultralytics {report.peer}": report.peer_cores, "bem, from RTSP to event": used}
    for name, cores in (
        rows | {"  the publisher": publisher, "  the service and Kafka": used - publisher}
    ).items():
        if cores:
            table.add_row(name, f"{cores:.2f}", f"{cameras / cores:.1f}")
    console.print(table, soft_wrap=False)
    console.print(
        f"A camera sends {load.camera_bytes_a_second / cameras / 1000:.0f} KB of H.264 a second, and Kafka "
        f"stores {sum(load.kafka_bytes_a_second.values()) / cameras / 1000:.0f} KB for it. "
        f"The publisher sent {load.sent:.0%} of the frames that it read."
    )
    latency = ", ".join(f"{ms:.0f}" for ms in load.latency_ms.values()) or "no event came"
    console.print(f"Latency ms (50, 90, 99%): {latency}. Memory: {load.memory_mb:.0f} MB.")
    if load.read < KEPT_UP or load.latency_ms.get("p50", inf) > BEHIND_MS:
        console.print(
            f"Warning: it did not keep up, and so these figures are too good. The publisher read "
            f"{load.read:.0%} of the frames. Run fewer --cameras."
        )


def _show_rates(report: BenchReport, console: Console) -> None:
    table = Table("", "Frames/s", "CPU ms\na frame", "Latency ms\n50, 90, 99%", "Peak\nMB", box=None)
    for column in table.columns[1:]:
        column.justify = "right"
    for timing in filter(None, (report.peer, report.ours, report.paced)):
        latency = ", ".join(f"{ms:.0f}" for ms in timing.latency_ms.values())
        cpu_ms = sum(timing.cpu_ms.values())
        table.add_row(timing.name, f"{timing.fps:.1f}", f"{cpu_ms:.2f}", latency, f"{timing.memory_mb:.0f}")
    console.print(table, soft_wrap=False)
    for timing in filter(None, (report.ours, report.paced)):
        if len(timing.cpu_ms) > 1:
            parts = ", ".join(f"{kind} {ms:.2f}" for kind, ms in timing.cpu_ms.items() if ms >= 0.01)
            console.print(f"CPU ms a frame at {timing.fps:.0f} a second: {parts}")
    console.print(f"The detector looked at {report.looked_at:.0%} of the pixels.")
    if (counts := report.agreement) and counts["peer_boxes"]:
        shares = {name: f"{count / counts['peer_boxes']:.1%}" for name, count in counts.items()}
        console.print(
            f"Agreement: of the peer's {counts['peer_boxes']} boxes, {shares['reported']} are reported, "
            f"{shares['suppressed']} suppressed and {shares['missing']} missing; "
            f"{counts['only_ours']} boxes are ours alone."
        )
