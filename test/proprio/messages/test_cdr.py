from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from proprio_ros.messages.cdr import Decoder, Layout
from proprio_ros.messages.encoders import JointStateEncoder
from proprio_ros.messages.types import IMU, JOINT_STATE, typestore
from proprio_ros.problems import InputError


@given(st.lists(st.text(st.characters(codec="utf-8"), max_size=9), min_size=1, max_size=5), st.booleans())
def test_fields_agree_with_rosbags_in_both_byte_orders(names, little_endian):
    values = np.arange(len(names)) + 0.5
    message = typestore().deserialize_cdr(JointStateEncoder(names, "effort")(7 * 10**9 + 3, values), JOINT_STATE)
    assert (message.name, list(message.effort), len(message.position)) == (names, list(values), 0)

    raw = bytes(typestore().serialize_cdr(message, JOINT_STATE, little_endian=little_endian))
    layout = Layout(JOINT_STATE, raw)
    assert layout.names("name") == names
    assert layout.reader([f"effort[{len(names) - 1}]", "header.stamp.nanosec"])(raw) == (values[-1], 3)


def test_messages_of_one_length_but_other_names_get_their_own_plan():
    plan_for = Decoder(JOINT_STATE, lambda layout: layout.names("name")).plan_for
    for names in (["a", "b"], ["b", "a"], ["a", "b"]):
        assert plan_for(JointStateEncoder(names, "position")(1, [1, 2])) == names


def test_a_missing_element_is_named():
    with pytest.raises(InputError, match=r"no position\[2\]"):
        Layout(JOINT_STATE, JointStateEncoder(["a"], "position")(1, [1])).reader(["position[2]"])


@given(st.binary(max_size=400), st.sampled_from([IMU, JOINT_STATE]))
def test_any_bytes_are_read_or_refused(body, msgtype):
    with suppress(InputError):
        assert Layout(msgtype, b"\x00\x01\x00\x00" + body).shape(b"\x00\x01\x00\x00" + body)
