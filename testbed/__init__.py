"""What the tests and the benchmarks share: generated clips, and real servers on loopback."""
