import numpy as np
from streamscene.models.tracking.table import TRACK, report


def test_numbers_rounded_in_a_kernel_are_written_with_one_decimal():
    table = np.zeros(500, TRACK)
    table["id"], table["shown"] = np.arange(1, 501), True
    table["state"] = np.random.default_rng(0).uniform(0, 2000, table["state"].shape)
    velocity = report(table, 1.0, 1.0)[2]
    assert velocity.tolist() == [[round(each, 1) for each in row] for row in table["state"][:, :, 1].tolist()]
