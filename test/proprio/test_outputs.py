import pytest

from proprio_ros.frames import prefix_for
from proprio_ros.outputs import Output, Router, limit_rate, transform_output
from proprio_ros.settings import OutputSettings


@pytest.mark.parametrize(
    ("namespace", "given", "edge"),
    [
        ("/", {}, ("odom", "base_link")),
        ("/dog", {"base_frame": "trunk"}, ("dog/odom", "dog/trunk")),
        ("/dog", {"odom_frame": "dog/odom", "base_frame": "dog/base"}, ("dog/odom", "dog/base")),
        ("/dog", {"frame_prefix": ""}, ("odom", "base_link")),
    ],
)
def test_frames_carry_the_namespace_once(namespace, given, edge):
    settings = OutputSettings(**given)
    assert transform_output(settings, prefix_for(namespace, settings.frame_prefix)).edges == [edge]


def test_the_output_rate_counts_in_measurement_time():
    stamps = []
    publish = limit_rate(50, lambda stamp, _: stamps.append(stamp))
    for step in range(500):
        publish(step * 2 * 10**6, None)
    assert stamps == list(range(0, 10**9, 20 * 10**6))


def test_a_slow_output_is_sent_fifty_times_a_second():
    fast, slow, output = [], [], Output("bias", "", lambda stamp, _: stamp // 10**6)
    router = Router([(output, fast.append), (output._replace(is_slow=True), slow.append)])
    for stamp in range(0, 50, 2):
        router.publish(stamp * 10**6, None)
    assert (fast, slow) == (list(range(0, 50, 2)), [0, 20, 40])
