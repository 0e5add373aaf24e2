import pytest

from proprio_ros.files import MANIFEST, atomic_file, atomic_folder
from proprio_ros.problems import InputError


def write(folder, inputs=(), **files):
    with atomic_folder(folder, ["track", "metrics"], inputs) as scratch:
        for name, text in files.items():
            (scratch / name).write_text(text)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != MANIFEST}


def test_a_second_run_replaces_the_first_and_leaves_other_files(tmp_path):
    (tmp_path / "notes").write_text("mine")
    write(tmp_path, track="1", metrics="1")
    write(tmp_path, track="2")
    assert contents(tmp_path) == {"notes": "mine", "track": "2"}


def test_someone_elses_file_is_refused(tmp_path):
    (tmp_path / "track").write_text("mine")
    with pytest.raises(InputError, match="not an earlier output"):
        write(tmp_path, track="1")
    with pytest.raises(InputError, match="not an earlier output"), atomic_file(tmp_path / "track"):
        pass
    assert contents(tmp_path) == {"track": "mine"}


def test_an_input_is_never_written_over_or_into(tmp_path):
    write(tmp_path / "out", track="1")
    (tmp_path / "link").symlink_to(tmp_path / "out")
    for source in (tmp_path / "link/track", tmp_path / "out"):
        with pytest.raises(InputError, match="would change the input"):
            write(tmp_path / "out", [source], track="2")


def test_a_failed_run_leaves_things_as_they_were(tmp_path):
    write(tmp_path / "old", track="1")
    for folder in ("old", "new"):
        with pytest.raises(KeyboardInterrupt), atomic_folder(tmp_path / folder, ["track"]) as scratch:
            (scratch / "track").write_text("half")
            raise KeyboardInterrupt
    assert contents(tmp_path / "old") == {"track": "1"}
    assert not (tmp_path / "new").exists()
