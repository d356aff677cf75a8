import pytest

from streamscene.probe import findings, machine
from streamscene.probe.capacity import plan

MB = 1_000_000


@pytest.fixture
def groups(tmp_path, monkeypatch):
    def lay(membership, files):
        for name, text in (files | {"membership": membership}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "MEMBERSHIP", tmp_path / "membership")
    return lay


def test_the_tightest_limit_of_any_group_above_counts(groups):
    files = {
        "a/b/cpu.max": "max 100000\n",
        "a/cpu.max": "50000 100000\n",
        "a/b/memory.max": "max\n",
        "a/b/memory.stat": "anon 1000\n",
        "a/memory.max": "9000\n",
        "a/memory.stat": "anon 2000\nfile 6000\n",
    }
    groups("0::/a/b\n", files)
    assert (machine.cores(), machine.free_memory()) == (0.5, 7000)


def test_a_version_1_container_sees_its_limits_at_the_top(groups):
    files = {
        "cpu,cpuacct/cpu.cfs_quota_us": "25000\n",
        "cpu,cpuacct/cpu.cfs_period_us": "100000\n",
        "memory/memory.limit_in_bytes": "5000\n",
        "memory/memory.stat": "total_rss 1000\n",
    }
    groups("4:memory:/docker/1\n2:cpu,cpuacct:/docker/1\n0::/\n", files)
    assert (machine.cores(), machine.free_memory()) == (0.25, 4000)


def test_no_quota_leaves_the_machine_s_own(groups):
    groups("1:cpu:/\n", {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"})
    assert machine.cores() > 0.5 and machine.free_memory() > 10 * MB


@pytest.mark.parametrize(("free_mb", "answer"), [(16_000, (27, "CPU")), (2_000, (6, "memory"))])
def test_the_scarcer_of_cpu_and_memory_decides(free_mb, answer):
    capacity = plan(0.002, 25, 190 * MB, 4, free_mb * MB, 5)
    assert (capacity.cameras, capacity.limited_by) == answer
    assert not list(findings.of_capacity(capacity))


def test_a_camera_that_needs_over_a_core_fits_on_no_number_of_them():
    capacity = plan(0.05, 25, 200 * MB, 64, 64_000 * MB, 5)
    assert capacity.cameras == 0
    assert [each.code for each in findings.of_capacity(capacity)] == ["too_heavy"]
