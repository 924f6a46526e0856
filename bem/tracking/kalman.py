"""A constant-velocity Kalman filter for one number, stepped by elapsed time."""

from dataclasses import dataclass


@dataclass(slots=True)
class Kalman:
    value: float
    variance: float
    velocity_variance: float
    velocity: float = 0.0
    covariance: float = 0.0

    def predict(self, seconds: float, acceleration: float) -> None:
        """`acceleration` is the deviation by which the velocity wanders in a second."""
        noise = acceleration * acceleration * seconds
        self.value += self.velocity * seconds
        self.variance += seconds * (2 * self.covariance + seconds * (self.velocity_variance + noise / 3))
        self.covariance += seconds * (self.velocity_variance + noise / 2)
        self.velocity_variance += noise

    def update_velocity(self, measured: float, deviation: float) -> None:
        total = self.velocity_variance + deviation * deviation
        gain = self.velocity_variance / total
        self.velocity += gain * (measured - self.velocity)
        self.velocity_variance *= 1 - gain
        self.covariance *= 1 - gain

    def update(self, measured: float, deviation: float) -> None:
        total = self.variance + deviation * deviation
        gain, velocity_gain, error = self.variance / total, self.covariance / total, measured - self.value
        self.value += gain * error
        self.velocity += velocity_gain * error
        self.velocity_variance -= velocity_gain * self.covariance
        self.variance *= 1 - gain
        self.covariance *= 1 - gain
