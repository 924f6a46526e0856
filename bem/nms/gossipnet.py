"""GossipNet (Hosang, Benenson and Schiele, CVPR 2017): proposals rescore each other, and none is cut."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from bem.core.boxes import Boxes, overlaps
from bem.nms.descriptors import Descriptor
from bem.nms.layers import Layout, Values, Weights, dense, largest, relu, rescored, standardised
from bem.nms.proposals import Proposals, sides

BLOCKS, WIDTH = 3, 32
NEIGHBOURS = 12
NEIGHBOUR_IOU, NEIGHBOUR_INSIDE = 0.2, 0.6
LINK_DIMS = 12


class Graph(NamedTuple):
    nodes: Values
    """Proposals x values. The first value is the detector's logit."""
    neighbours: Values
    """Proposals x NEIGHBOURS rows. A proposal with fewer is its own neighbour for the rest."""
    links: Values
    """Proposals x NEIGHBOURS x LINK_DIMS."""


def layout(inputs: int) -> Layout:
    layers = {"in": (inputs, WIDTH), "link": (LINK_DIMS, WIDTH), "out": (WIDTH, 1)}
    for block in range(BLOCKS):
        layers |= {f"{block}.{name}": (WIDTH, WIDTH) for name in ("own", "other", "link", "update")}
    return layers


def graph_of(proposals: Proposals, descriptor: Descriptor | None) -> Graph:
    """Nothing in it tells where a box is or how large, so it is the same on a canvas as in the frame."""
    xyxy, logits = proposals.boxes.xyxy, proposals.logits
    iou, inside = overlaps(xyxy, xyxy)
    own = np.arange(len(xyxy))[:, None]
    # A part overlaps its whole by little, and must still hear of it.
    near = (iou > NEIGHBOUR_IOU) | (inside > NEIGHBOUR_INSIDE) | (inside.T > NEIGHBOUR_INSIDE)
    claim = np.pad(near * (iou + 0.2) * np.sqrt(proposals.boxes.scores), ((0, 0), (0, NEIGHBOURS)))
    other = np.argsort(-claim, 1, kind="stable")[:, :NEIGHBOURS]
    other = np.where(claim[own, other] > 0, other, own)

    size, centre = sides(xyxy), (xyxy[:, :2] + xyxy[:, 2:]) / 2
    offset = (centre[other] - centre[own]) / (size[other] + size[own]) * 4
    lead = logits[other] - logits[own]
    links = (
        *(iou[own, other], inside[own, other], inside[other, own]),
        *(np.abs(offset[..., 0]), offset[..., 1], np.log(size[other] / size[own])),
        *(logits[other] / 3, lead / 3, np.sign(own - other), own == other),  # proposals come best first
        proposals.labels[other] == proposals.labels[own],
    )
    nodes = np.hstack([proposals.evidence, *([proposals.moments[descriptor]] if descriptor else [])])
    return Graph(nodes, other, np.dstack(links).astype(np.float32))


def forward(weights: Weights, graph: Graph) -> Values:
    """A new logit for each proposal."""
    state = relu(dense(weights, "in", standardised(weights, graph.nodes)))
    links = relu(dense(weights, "link", graph.links))
    for block in range(BLOCKS):
        own, other = (dense(weights, f"{block}.{name}", state) for name in ("own", "other"))
        heard = largest(other[graph.neighbours] + dense(weights, f"{block}.link", links), 1)
        state = relu(state + dense(weights, f"{block}.update", relu(own + heard)))
    return rescored(graph.nodes[:, 0], dense(weights, "out", state)[:, 0])


def choose(weights: Weights, proposals: Proposals, descriptor: Descriptor | None) -> Boxes:
    return replace(proposals.boxes, scores=expit(forward(weights, graph_of(proposals, descriptor))))
