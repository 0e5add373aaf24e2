import numpy as np
import pytest

from proprio_ros.doctor.capture import Capture
from proprio_ros.doctor.timing import check_timing
from proprio_ros.messages.encoders import ImuEncoder
from proprio_ros.messages.types import IMU
from proprio_ros.problems import Level
from proprio_ros.settings import StreamSettings

TIME = 100 + np.arange(2000) / 200


def second_topic(received, stamps):
    """The findings on a topic beside a perfect one."""
    encode = ImuEncoder("imu")
    messages = [
        (topic, round(arrival * 1e9), encode(round(stamp * 1e9), (0, 0, 0), (0, 0, 9.8)))
        for topic, times in (("/a", (TIME, TIME)), ("/b", (received, stamps)))
        for arrival, stamp in zip(*times, strict=True)
    ]
    capture = Capture(None, {"/a": IMU, "/b": IMU}, "", [*messages, ("/b", 10**11, b"damaged")])
    return list(check_timing(capture, ["/a", "/b"], StreamSettings()))[1:]


@pytest.mark.parametrize(
    ("time", "level", "message"),
    [
        (np.repeat(TIME, 2), Level.OK, "200 Hz; no gaps"),
        (np.delete(TIME, slice(401, 500)), Level.WARN, "200 Hz; 1 gap, the longest 0.50 s at 2.0 s"),
        (TIME[:801], Level.WARN, "200 Hz; present for only 4.0 of 10.0 s"),
        (TIME[[0, 100, 200, 1900]], Level.OK, "2 Hz; not steady"),
        (TIME[:0], Level.WARN, "0 readable messages in 10.0 s"),
    ],
)
def test_rates_and_gaps(time, level, message):
    assert [finding[1:3] for finding in second_topic(time, time)] == [(level, message)]


def test_zero_stamps_give_the_rate_of_arrival():
    assert [finding.message for finding in second_topic(TIME, 0 * TIME)] == ["200 Hz; no gaps"]


def test_a_small_offset_is_waited_for_and_a_large_one_is_another_clock():
    assert second_topic(TIME + 0.005, TIME)[1].level == Level.OK
    assert 0.05 < second_topic(TIME + 0.05, TIME)[1].fix["max_wait"] < 0.1
    ahead = second_topic(TIME, TIME + 37)[1]
    assert "37000 ms ahead of" in ahead.message and ahead.fix == {"stamps": "receive"}
