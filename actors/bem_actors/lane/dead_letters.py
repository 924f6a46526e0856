"""The outcome of a record that gets no event."""

from bem.errors import UnreadableFrame
from bem_actors.lane.batch import OutputRecord
from bem_actors.monitoring.delta import MetricsDelta
from bem_actors.settings.kafka import Topics
from bem_schemas import DeadLetter


def dead_letter(
    topics: Topics,
    event_id: str,
    camera_id: str | None,
    error: UnreadableFrame,
    metrics: MetricsDelta,
    count: int = 1,
) -> OutputRecord:
    """Counts it in `metrics`."""
    letter = DeadLetter(
        event_id=event_id, camera_id=camera_id, reason=error.reason, detail=error.detail, count=count
    )
    metrics.count("dead_letters", error.reason, by=count)
    key = camera_id.encode() if camera_id else None
    return OutputRecord(topics.dead_letters, key, letter.model_dump_json().encode())


def internal_error(stage: str, error: Exception) -> UnreadableFrame:
    """For an exception that is a fault of ours, and that only one camera should pay for."""
    return UnreadableFrame("internal_error", f"The {stage} raised {type(error).__name__}: {str(error)[:500]}")
