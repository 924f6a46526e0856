"""The two Grafana dashboards. Their queries use no recording rule, so they work with any Prometheus."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from grafana_foundation_sdk.builders import dashboard, prometheus, stat, statetimeline, timeseries
from grafana_foundation_sdk.builders.common import ReduceDataOptions, VizLegendOptions
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common
from grafana_foundation_sdk.models import dashboard as models

SOURCE = common.DataSourceRef(type_val="prometheus", uid="${datasource}")
CAMERA = 'camera="$camera"'
SUPPRESSED = 'outcome="suppressed"'
WHOLE_PICTURE = 'zone=""'
TO_CAMERA = "/d/bem-camera?var-camera=${__field.labels.camera:percentencode}&${__url_time_range}"
FRESH = "and on (camera, instance) time() - bem_last_frame_timestamp_seconds < 120"
"""A service goes on showing a camera that has fallen silent, or moved to another service."""


def rate(metric: str, *matchers: str, by: str = "", over: str = "rate") -> str:
    return f"sum by ({by}) ({over}({metric}{{{','.join(matchers)}}}[$__rate_interval]))"


def suppression(*matchers: str, by: str = "") -> str:
    """Suppressed boxes as a share of all. Where none ever was, there is no such series: that is 0."""
    everything = rate("bem_detections_total", *matchers, by=by)
    return (
        f"({rate('bem_detections_total', *matchers, SUPPRESSED, by=by)} or 0 * {everything}) / {everything}"
    )


def suppression_by_reason(*matchers: str) -> str:
    suppressed = rate("bem_detections_total", *matchers, SUPPRESSED, by="reason")
    return f"{suppressed} / scalar({rate('bem_detections_total', *matchers)})"


def skipped(*matchers: str) -> str:
    return f"1 - {rate('bem_looked_at_frames_total', *matchers)} / {rate('bem_frames_total', *matchers)}"


def quantile(share: float, histogram: str, by: str = "le") -> str:
    return f"histogram_quantile({share}, {rate(f'{histogram}_bucket', by=by)})"


def _fill(panel: Any, title: str, unit: str, about: str, queries: Mapping[str, str]) -> Any:
    panel.title(title).description(about).unit(unit).datasource(SOURCE)
    for letter, (legend, query) in zip("ABC", queries.items(), strict=False):
        panel.with_target(prometheus.Dataquery().expr(query).legend_format(legend).ref_id(letter))
    return panel.min(0).max(1) if unit == "percentunit" else panel


def figure(title: str, unit: str, about: str, query: str) -> Any:
    panel = stat.Panel().span(4).height(4).color_mode(common.BigValueColorMode.NONE)
    return _fill(
        panel.reduce_options(ReduceDataOptions().calcs(["last"])), title, unit, about, {title: query}
    )


def chart(title: str, unit: str, about: str, queries: Mapping[str, str]) -> Any:
    legend = VizLegendOptions().show_legend(True).display_mode(common.LegendDisplayMode.LIST)
    panel = timeseries.Panel().span(8).height(8).min(0).fill_opacity(10).legend(legend)
    if "{{camera}}" in queries:
        panel.data_links([dashboard.DashboardLink("Open this camera").url(TO_CAMERA)])
    return _fill(panel, title, unit, about, queries)


def _figures(*only: str) -> list[Any]:
    return [
        figure("Suppression rate", "percentunit", "Suppressed boxes, of all boxes.", suppression(*only)),
        figure(
            "Frames a second", "short", "Frames whose event was committed.", rate("bem_frames_total", *only)
        ),
        figure("Pixels skipped", "percentunit", "What the change gate spared the detector.", skipped(*only)),
    ]


def _suppression_charts(*only: str) -> list[Any]:
    boxes = {
        "raw": rate("bem_detections_total", *only),
        "kept": rate("bem_detections_total", *only, 'outcome="kept"'),
    }
    by_class, by_reason = suppression(*only, by="label"), suppression_by_reason(*only)
    return [
        chart("Raw against kept", "short", "Boxes a second. Raw is kept plus suppressed.", boxes),
        chart("Suppression rate by class", "percentunit", "Of that class's boxes.", {"{{label}}": by_class}),
        chart("Suppression rate by reason", "percentunit", "Of all boxes.", {"{{reason}}": by_reason}),
    ]


def _counts(title: str, about: str, metric: str, by: str, *only: str) -> Any:
    return _bars(chart(title, "short", about, {f"{{{{{by}}}}}": rate(metric, *only, by=by, over="increase")}))


def _bars(panel: Any) -> Any:
    return panel.draw_style(common.GraphDrawStyle.BARS).fill_opacity(80)


def _activity_charts(*only: str) -> list[Any]:
    return [
        _counts("Scene changes", "Lighting, knocks, new views.", "bem_scene_changes_total", "change", *only),
        _counts("Object events", "What alerting systems read.", "bem_object_events_total", "type", *only),
        chart("Pixels skipped", "percentunit", "Rain and shaking lower it.", {"skipped": skipped(*only)}),
        chart("Throughput", "short", "Frames a second.", {"frames": rate("bem_frames_total", *only)}),
    ]


def occupancy(*matchers: str, by: str) -> str:
    """A camera that moves to another service is shown by both for a moment."""
    return f"sum by ({by}) (max by (camera, zone, label) (bem_occupancy{{{','.join(matchers)}}}))"


def unwell(kind: str, *only: str) -> str:
    """A service from which a camera has moved may still think it unwell."""
    return f"min by (camera) (bem_camera_{kind}{{{','.join(only)}}})"


def _operator_charts(*only: str) -> list[Any]:
    by_class = {"{{label}}": occupancy(*only, WHOLE_PICTURE, by="label")}
    in_zones = occupancy(*only, 'zone!=""', by="camera, zone, label")
    by_zone = {"{{camera}}: {{label}} in {{zone}}": f"topk(20, {in_zones})"}
    health = {kind: f"sum({unwell(kind, *only)})" for kind in ("offline", "frozen")}
    audit = {kind: rate(f"bem_{kind}_total", *only, over="increase") for kind in ("hidden", "revealed")}
    return [
        chart("Occupancy by class", "short", "Objects that have arrived and not left.", by_class),
        chart("Occupancy by zone", "short", "The 20 highest.", by_zone),
        chart("Offline and frozen", "short", "Cameras that are silent, or repeat one picture.", health),
        _bars(chart("Hidden and revealed", "short", "Revealed: it was suppressed, yet alive.", audit)),
    ]


def _dashboard(title: str, uid: str, rows: Mapping[str, Sequence[Any]], *variables: Any) -> dict[str, Any]:
    source = dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus")
    board = dashboard.Dashboard(title).uid(uid).tags(["bem"]).refresh("30s").time("now-1h", "now")
    board.tooltip(models.DashboardCursorSync.CROSSHAIR).variables([source, *variables])
    board.link(dashboard.DashboardLink("bem").type(models.DashboardLinkType.DASHBOARDS).tags(["bem"]))
    number = 0
    for heading, panels in rows.items():
        board.with_row(dashboard.Row(heading).id(number := number + 1))
        for panel in panels:
            board.with_panel(panel.id(number := number + 1))
    document: dict[str, Any] = json.loads(JSONEncoder(sort_keys=True).encode(board.build()))
    return document


def fleet() -> dict[str, Any]:
    offline = unwell("offline")
    lag = "max by (partition) (bem_consumer_lag_frames)"
    latency = {f"p{share * 100:.0f}": quantile(share, "bem_latency_seconds") for share in (0.5, 0.99)}
    stages = f"{rate('bem_stage_seconds_sum', by='stage')} / {rate('bem_stage_seconds_count', by='stage')}"
    batch = f"{rate('bem_batch_size_frames_sum')} / {rate('bem_batch_size_frames_count')}"
    most_suppressed = {"{{camera}}": f"topk(20, {suppression(by='camera')})"}
    fullest = {"{{camera}}": f"topk(20, {occupancy(WHOLE_PICTURE, by='camera')})"}
    least_similar = {"{{camera}}": f"bottomk(20, min by (camera) (bem_similarity {FRESH}))"}
    states = {"{{state}}": f"sum by (state) (bem_camera_state {FRESH})"}
    rows = {
        "Now": [
            *_figures(),
            figure("Live cameras", "short", "Those that are not offline.", f"sum(1 - {offline})"),
            figure(
                "Cameras offline", "short", "Silent for longer than is usual for them.", f"sum({offline})"
            ),
            figure("Lag", "short", "Frames that wait in Kafka.", f"sum({lag})"),
        ],
        "Occupancy and health": [
            chart("Occupancy by camera", "short", "The 20 highest.", fullest),
            *_operator_charts(),
            chart("Offline by camera", "short", "1 while offline.", {"{{camera}}": f"topk(20, {offline})"}),
        ],
        "Suppression": [
            chart("Suppression rate by camera", "percentunit", "The 20 highest.", most_suppressed).span(24),
            *_suppression_charts(),
        ],
        "Cameras": [
            chart("Similarity", "none", "The 20 cameras least like their background.", least_similar),
            chart("Cameras by state", "short", "Of the live cameras.", states),
            *_activity_charts(),
        ],
        "Service": [
            chart("Latency", "s", "From a frame's record to its event's commit.", latency),
            chart("Lag by partition", "short", "Frames that wait in Kafka.", {"{{partition}}": lag}),
            chart("Batch size", "short", "Frames in a detector's batch.", {"mean": batch}),
            chart("Time in each stage", "s", "The mean for a batch.", {"{{stage}}": stages}),
            _counts("Dead letters", "Frames that got no event.", "bem_dead_letters_total", "reason"),
            _counts("Restarts", "Actors that were replaced.", "bem_restarts_total", "actor"),
        ],
    }
    return _dashboard("bem-stream: fleet", "bem-fleet", rows)


def camera() -> dict[str, Any]:
    choice = dashboard.QueryVariable("camera").label("Camera").datasource(SOURCE)
    choice.query("label_values(bem_frames_total, camera)").sort(models.VariableSort.ALPHABETICAL_ASC)
    choice.refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
    silence = f"time() - max(bem_last_frame_timestamp_seconds{{{CAMERA}}})"
    similarity = f"min(bem_similarity{{{CAMERA}}} {FRESH})"
    state = {"{{state}}": f"max by (state) (bem_camera_state{{{CAMERA}}} {FRESH}) == 1"}
    timeline = statetimeline.Panel().span(12).height(8).show_value(common.VisibilityMode.NEVER)
    rows = {
        "Now": [
            panel.span(6)
            for panel in (*_figures(CAMERA), figure("Silence", "s", "Since its last event.", silence))
        ],
        "Occupancy and health": [panel.span(6) for panel in _operator_charts(CAMERA)],
        "Suppression": _suppression_charts(CAMERA),
        "Scene": [
            chart("Similarity", "none", "How like its background it is.", {"similarity": similarity}).span(
                12
            ),
            _fill(timeline, "State", "none", "A gap is silence.", state),
            *(panel.span(6) for panel in _activity_charts(CAMERA)),
        ],
    }
    return _dashboard("bem-stream: camera", "bem-camera", rows, choice)
