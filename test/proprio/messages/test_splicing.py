import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from proprio_ros.estimation.estimate import Estimate
from proprio_ros.messages.encoders import TransformsEncoder
from proprio_ros.messages.splicing import splice
from proprio_ros.messages.types import TF, typestore

FRAMES = st.text("abc/", min_size=1, max_size=9)  # of every length, so with every padding


@given(FRAMES, FRAMES, st.integers(0, 2**31 * 10**9 - 1))
def test_rosbags_reads_a_spliced_message(first, second, stamp):
    template = TransformsEncoder([("odom", first), (first, second)])
    sources = {
        "transforms[1].transform.translation.x": slice(2, 9),
        "transforms[0].transform.rotation.x": slice(10, 14),
    }
    raw = splice(template, sources)(stamp, Estimate(bytearray(np.arange(20.0)), {}))

    one, two = typestore().deserialize_cdr(raw, TF).transforms
    assert (one.child_frame_id, two.header.frame_id, two.child_frame_id) == (first, first, second)
    assert {each.header.stamp.sec * 10**9 + each.header.stamp.nanosec for each in (one, two)} == {stamp}
    assert (one.transform.translation.z, one.transform.rotation.x, one.transform.rotation.w) == (0, 10, 13)
    assert (two.transform.translation.x, two.transform.rotation.w) == (2, 8)
