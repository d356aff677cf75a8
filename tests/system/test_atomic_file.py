import pytest

from streamscene.system.atomic_file import atomic_write, write_private


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "a").write_text("old")
    with pytest.raises(KeyError), atomic_write(path) as partial:
        partial.write_text("half")
        raise KeyError
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_two_writers_do_not_mix_and_permissions_stay(tmp_path):
    (path := tmp_path / ("n" * 255)).touch()
    path.chmod(0o440)
    with atomic_write(path) as first, atomic_write(path) as second:
        first.write_text("first")
        second.write_text("second")
    assert path.read_text() == "first" and path.stat().st_mode & 0o777 == 0o440


def test_a_private_file_has_private_folders_a_backup_and_no_leftovers(tmp_path):
    path, backup = tmp_path / "a/b/state", tmp_path / "a/b/before"
    write_private(path, b"1", backup=backup)
    path.with_name(".state.partial").write_text("left by a crash")
    write_private(path, b"2", backup=backup)
    assert {each.name: each.read_text() for each in path.parent.iterdir()} == {"state": "2", "before": "1"}
    assert [each.stat().st_mode & 0o777 for each in (path, *path.parents[:2])] == [0o600, 0o700, 0o700]
