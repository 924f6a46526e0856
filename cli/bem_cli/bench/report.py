"""The figures of a run, and their table."""

from dataclasses import dataclass, field

from rich.console import Console
from rich.table import Table

from bem_cli.bench.results import Timing


@dataclass
class BenchReport:
    model: str
    device: str
    cores: int
    cameras: int
    ours: Timing
    looked_at: float = 1.0
    paced: Timing | None = None
    trials: dict[str, float] = field(default_factory=dict)
    """Frames a second of each way to run the peer."""
    peer: Timing | None = None
    ratio: float | None = None
    agreement: dict[str, int] | None = None


def show(report: BenchReport) -> None:
    console = Console(markup=False, highlight=False, soft_wrap=True)
    console.print(f"\n{report.model} on {report.device}, {report.cores} cores, {report.cameras} cameras")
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
    if report.ratio:
        console.print(f"Ratio: {report.ratio:.2f}x the peer")
