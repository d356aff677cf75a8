from typing import Annotated

import numba
import numpy as np

from streamscene.models.jit import Float2
from streamscene.models.records import Record, Table, new_ref


class Inner(Record):
    count: int


class Outer(Record):
    rate: float = 0.5
    limit: float = 2.0
    grid: Annotated[Float2, (2, 3)]
    inner: Annotated[Table[Inner], 4]


def test_a_ref_has_the_instances_values_then_the_classs_then_zeros_and_a_kernel_writes_through_it():
    @numba.njit
    def write(ref):
        outer = ref[0]
        outer.inner[3].count, outer.grid[1, 2] = 7, outer.rate * outer.limit

    values = Outer()
    values.limit = 6.0
    write(ref := new_ref(values))
    assert ref["inner"]["count"].tolist() == [[0, 0, 0, 7]]
    assert np.array_equal(ref[0].grid, [[0, 0, 0], [0, 0, 3]])
