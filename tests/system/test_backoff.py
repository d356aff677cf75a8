from streamscene import Backoff


def test_the_delay_doubles_up_to_the_maximum_until_a_reset():
    backoff = Backoff(0.25, 1.5)
    assert [backoff.next() for _ in range(5)] == [0.25, 0.5, 1.0, 1.5, 1.5]
    backoff.reset()
    assert backoff.next() == 0.25
