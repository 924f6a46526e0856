"""The regional method's parameters.

Times are seconds on the camera's clock, pixels are the view's, and a similarity is a cosine or a correlation.
"""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Parameters:
    # The embedding memory

    resembles: float = 0.8
    """The similarity over which a cell, a box or a patch shows the same thing as before."""
    novel: float = 0.7
    """The similarity under which a box shows something else than the background does."""
    known_s: float = 1.5
    """How long cells must agree before a difference means anything, and the least time between key frames."""
    follow_s: float = 3.0
    """The time constant with which the background follows slow changes of light."""
    memory_s: float = 30.0
    """The most evidence that is kept for a prototype or a phantom, and so how soon a mistake wears off."""
    calm: float = 0.05
    """The share of the cells round a box that may differ while a change still counts as the box's own."""

    # Key frames

    proof_s: float = 8.0
    """The age from which a key frame proves stillness. People who sit very still have drifted by then."""
    key_frames: int = 10
    """How many the current scene keeps. They are most of a camera's stored state."""
    horizon_s: float = 600.0
    """How long key frames, an unseen phantom, and objects at a preset that is not shown are kept."""
    noise_margin: float = 3.0
    """An exact match differs by at most so many times the noise. Phantoms have 1 to 3, people over 5."""
    least_noise: float = 0.002
    """As 1 minus the correlation. A codec that repeats blocks makes a camera seem to have none."""
    most_difference: float = 0.06
    """As 1 minus the correlation. No noise excuses more, since someone who sits can differ so little."""
    identical: float = 0.95
    """The similarity over which a box shows what its place showed before, and not whoever came there."""
    upper_part: float = 0.67
    """The share of a box's height that is compared. Heads and hands move most, and passers-by cover feet."""

    # Scenes

    disturbed: float = 0.9
    """When fewer cells match than this share of the usual number, the camera may have moved."""
    same_grey: int = 16
    """The grey levels by which a cell may differ under the same lighting."""
    same_scene: float = 0.33
    """The share of such cells, and the correlation of detail, that a crowd or a lorry leaves of a scene."""
    most_shift: float = 48.0
    """In pixels. A camera that has moved further shows another preset."""
    scenes: int = 6
    """How many are remembered: for instance three presets by day and by night."""

    # Liveness

    change_weight: float = 20.0
    """The seconds of perfect stillness that it takes to outweigh one second of change."""
    sure: float = 0.5
    """A score that is believed whatever the track's mean score is."""
    looks: int = 4
    """How many of the detector's looks a track's mean score is taken over."""
    thing_mean: float = 1.25
    """Times its threshold: the mean score that a thing needs if it has not arrived."""
    stands_out: float = 0.5
    """The similarity under which a box is plainly not its place: a weak person is then believed."""
    stirs_s: float = 20.0
    """How long what was hidden must keep changing to be revealed. A change of light can show for 18 s."""
    same_look: float = 0.85
    """The correlation of fine detail over which a box shows what an operator has marked as not real."""

    duplicate_score: float = 0.3
    """What an established track must score when better boxes cover all of it. A new one must be `sure`."""
    twin: float = 0.55
    """The IoU with a better box from which a box that is not `sure` is its double."""

    # Tracks

    acceleration: float = 0.5
    """In box sizes a second squared: how much a pace changes."""
    growth: float = 0.1
    """The same for a box's width and height."""
    box_noise: float = 0.05
    """In box sizes: the error of the detector's boxes."""
    covered_noise: float = 5.0
    """How many times larger that is for a box that shrinks beside another, which may be covering it."""
    flow_noise: float = 0.2
    """In box sizes a second: the error of a pace that is measured by optical flow."""
    most_smoothing: float = 0.1
    """In box sides: how far the filter may move an edge from where the detector put it."""
    reach: float = 0.8
    """In box sizes: how far from its prediction an object may turn up, besides the filter's own doubt."""
    same_box: float = 0.4
    """The IoU from which any box may continue a track."""
    confirm_s: float = 0.55
    """Longer than an insect is in view, and shorter than a runner is."""
    settle_s: float = 2.0
    """How long a rest, a new scene or a shift must last. Anything shorter is a pause or a glitch."""
    carry_s: float = 0.3
    """How long a moving object is reported after the detector has lost it."""
    lost_s: float = 1.5
    """How long a moving track looks for its object."""
    return_s: float = 5.0
    """How long someone who vanished in mid-picture may take to turn up again without arriving twice."""
    edge: float = 0.2
    """In box sizes: how far an object must be out of a zone, or over a line, for that to be no wavering."""
    claim_s: float = 86400.0
    """How long a place is kept from becoming background for someone who was lost from sight there."""


DEFAULTS = Parameters()
