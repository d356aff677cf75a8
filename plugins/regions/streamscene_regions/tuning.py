"""The constants that were chosen by the score of whole segmentations of the training pictures."""

from typing import NamedTuple


class Tuning(NamedTuple):
    draws: float = 0.25
    """Pixels are far from independent, so an average superpixel counts as this many words of a kind."""
    pseudo_draws: float = 50.0
    """The weight of the Dirichlet prior, whose mean is the whole picture's histogram."""
    sharpness: float = 2.0
    """Pairs' log odds are multiplied by this before they become correlations."""
    credit: float = 10.0
    """Nats for each layer. One partition stands for its many orders and near twins, more with more layers."""
    rand_weight: float = 1500.0
    """Nats for the whole of the Rand index that the pairs' probabilities expect."""
    effort: float = 1.0
    """Scales the limit on the search's work. With 0 the result is the first start."""


TUNED = Tuning()
