import shutil
import sqlite3
from contextlib import closing, suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.rewriting import serialised, write_ros1, write_ros2

from proprio_ros.messages.bag import Bag, write_bag
from proprio_ros.messages.encoders import ImuEncoder
from proprio_ros.messages.types import IMU, typestore
from proprio_ros.problems import InputError

NOISE = np.random.default_rng(0).normal(size=(5000, 2, 3))
RECORDS = [
    ("/imu", 10**12 + i * 10**6, typestore().deserialize_cdr(encode(10**12 + i, *row), IMU))
    for encode in [ImuEncoder("imu")]
    for i, row in enumerate(NOISE)
]
MESSAGES = serialised(RECORDS)
FORMATS = {
    "mcap": lambda path, records: write_ros2(path, records),
    "mcap, zstd chunks": lambda path, records: write_ros2(path, records, "MCAP", "STORAGE"),
    "sqlite3": lambda path, records: write_ros2(path, records, "SQLITE3"),
    "sqlite3, zstd file": lambda path, records: write_ros2(path, records, "SQLITE3", "FILE"),
    "ros1": lambda path, records: write_ros1(path.with_suffix(".bag"), records),
    "ros1, lz4": lambda path, records: write_ros1(path.with_suffix(".bag"), records, "LZ4"),
    "ros1, bz2": lambda path, records: write_ros1(path.with_suffix(".bag"), records, "BZ2"),
}


def read(path):
    with Bag(path) as bag:
        return list(bag.messages(bag.types)), bag.notices


def storage_file(path):
    return path if path.is_file() else next(file for file in path.iterdir() if file.name != "metadata.yaml")


@pytest.mark.parametrize("kind", FORMATS)
def test_each_format_whole_bare_and_cut_off(tmp_path, kind):
    path = FORMATS[kind](tmp_path / "bag", RECORDS)
    assert read(path) == (MESSAGES, [])
    file = storage_file(path)
    assert read(file)[0] == MESSAGES

    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    if path.is_dir():
        (path / "metadata.yaml").unlink()
    messages, (notice,) = read(path)
    assert len(messages) > len(MESSAGES) // 2
    assert messages == MESSAGES[: len(messages)]
    assert "what can be read" in notice.message


def test_compressed_messages(tmp_path):
    assert read(write_ros2(tmp_path / "bag", RECORDS[:50], "SQLITE3", "MESSAGE")) == (MESSAGES[:50], [])


def test_split_files_are_read_in_order(tmp_path):
    (folder := tmp_path / "bag").mkdir()
    for part in range(12):
        written = write_ros2(tmp_path / f"part{part}", RECORDS[10 * part : 10 * part + 10])
        storage_file(written).rename(folder / f"bag_{part}.mcap")
    assert read(folder)[0] == MESSAGES[:120]


def test_messages_left_in_a_sqlite_journal_are_read_and_the_files_stay_as_they_are(tmp_path):
    file = storage_file(write_ros2(tmp_path / "bag", RECORDS[:10], "SQLITE3"))
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("INSERT INTO messages (topic_id, timestamp, data) VALUES (1, ?, ?)", MESSAGES[10][1:])
        crashed = shutil.copytree(file.parent, tmp_path / "crashed")
    before = {path: path.read_bytes() for path in crashed.iterdir()}
    assert read(crashed)[0] == MESSAGES[:11]
    assert {path: path.read_bytes() for path in crashed.iterdir()} == before


@pytest.mark.parametrize("kind", FORMATS)
def test_damage_anywhere_gives_messages_or_a_cause(tmp_path, kind):
    path = FORMATS[kind](tmp_path / "bag", RECORDS[:40])
    whole = (file := storage_file(path)).read_bytes()

    @given(st.floats(0, 1), st.binary(min_size=1, max_size=16), st.booleans())
    def check(where, content, is_cut):
        at = int(where * len(whole))
        file.write_bytes(whole[:at] + content + (b"" if is_cut else whole[at + len(content) :]))
        with suppress(InputError):
            messages, _ = read(path)
            assert all(isinstance(time, int) and isinstance(raw, bytes) for _, time, raw in messages)

    check()


@pytest.mark.parametrize(
    ("name", "cause"),
    [("nothing", "no bag at"), ("notes.txt", "is not a bag"), ("empty.mcap", "no message"), (".", "are bags: bag")],
)
def test_what_is_no_bag_is_named(tmp_path, name, cause):
    write_ros2(tmp_path / "bag", RECORDS[:1])
    (tmp_path / "notes.txt").touch()
    if name == "empty.mcap":
        (tmp_path / name).touch()
    with pytest.raises(InputError, match=cause):
        read(tmp_path / name)


def test_a_written_bag_replaces_only_its_own_kind(tmp_path):
    for count in (3, 2):
        with write_bag(tmp_path / "ours") as bag:
            for topic, received, raw in MESSAGES[:count]:
                bag.write(topic, IMU, received, raw)
        assert read(tmp_path / "ours") == (MESSAGES[:count], [])
    with (
        pytest.raises(InputError, match="not an earlier output"),
        write_bag(write_ros2(tmp_path / "theirs", RECORDS[:1])),
    ):
        pass
