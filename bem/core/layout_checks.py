"""What a layout must keep to, beyond its schema."""

import numpy as np

from bem_schemas.layout import Layout

MOST_SHAPES, MOST_POINTS, LONGEST_NAME = 32, 64, 64


def fault_of(layout: Layout) -> str | None:
    """Why a layout that was sent in a command cannot be used."""
    for kind, shapes in ("zones", layout.zones), ("lines", layout.lines), ("ignore masks", layout.ignore):
        if len(shapes) > MOST_SHAPES:
            return f"a camera can have {MOST_SHAPES} {kind}, and this layout has {len(shapes)}"
    for name in (*layout.zones, *layout.lines):
        if not (name.strip() and name.isprintable() and len(name) <= LONGEST_NAME):
            return f"a name must be 1 to {LONGEST_NAME} printable characters, which {name[:80]!r} is not"
    polygons = {f"the zone {name!r}": zone.points for name, zone in layout.zones.items()}
    polygons |= {f"ignore mask {number}": mask for number, mask in enumerate(layout.ignore, 1)}
    for name, points in polygons.items():
        if len(points) > MOST_POINTS:
            return f"a shape can have {MOST_POINTS} points, and {name} has {len(points)}"
        if np.linalg.matrix_rank(np.subtract(points, points[0]), 1e-6) < 2:
            return f"{name} has no area, since its points lie on one line"
    return fault_of_lines(layout)


def fault_of_lines(layout: Layout) -> str | None:
    dots = (name for name, (start, end) in layout.lines.items() if start == end)
    return next((f"the line {name!r} ends where it begins, so nobody can cross it" for name in dots), None)
