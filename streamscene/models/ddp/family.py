"""The protocol of a conjugate family: what a mixture needs to know about its components."""

from typing import NamedTuple, Protocol

from streamscene.models.jit import Float1, Float2, Int1


class Datum(NamedTuple):
    """One observation, as what it adds to a component's sufficient statistics."""

    where: Int1
    """Distinct places in the vector of statistics."""
    amount: Float1
    sketch: Float1
    """A few numbers that are close for like observations. They guide proposals to split."""


class Family(Protocol):
    """Components with additive statistics, whose parameters can be integrated out."""

    size: int
    """The length of the vector of statistics. All zeros is the base measure."""

    def log_marginal(self, statistics: Float1) -> float:
        """The log probability of all the observations behind these statistics."""

    def log_predictive(self, statistics: Float2, rows: Int1, datum: Datum) -> Float1:
        """The log probability of one more observation, under each of these rows (5.78)."""

    def transition(self, statistics: Float1, mass: float) -> tuple[Float1, float]:
        """Point transition (5.56): what is still known of a component, and its weight, a phase later."""
