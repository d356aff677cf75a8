"""The depth order of overlapping tracks."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from streamscene.values.messages import Published


@dataclass(slots=True)
class Order(Published):
    """A partial depth order: one row for every two tracks whose boxes intersect. It has no cycle."""

    kind: ClassVar[str] = "order"

    pairs: NDArray[np.int64]
    """(m, 2): the front id, then the back id."""
    probability: NDArray[np.float64]
    """(m,): that the pair is this way round."""

    def data(self) -> dict[str, Any]:
        rows = self.pairs.tolist()
        for row, probability in zip(rows, self.probability.tolist(), strict=True):
            row.append(probability)
        return {"pairs": rows}
