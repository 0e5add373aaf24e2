from math import isfinite, nan

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proprio_ros.inputs.aligner import Aligner
from proprio_ros.inputs.channel import ABSURD, LATE, QUEUE_LIMIT, REPEATED, STRAY, Channel, Role
from proprio_ros.problems import Level

MS, START = 10**6, 1000 * 10**9


class Rig:
    """Streams whose values are their own stamps in ms. `steps` maps each step's stamp to its values."""

    def __init__(self, **roles):
        self.aligner = Aligner(0.02, self._step, self._rewind)
        self.channels = {n: self.aligner.add(Channel(n, role, lambda v: isfinite(v[0]))) for n, role in roles.items()}
        self.steps, self.delays, self.order, self.rewinds, self.now = {}, {}, [], 0, 0

    def send(self, name, stamp, arrival=None, value=None):
        self.now = stamp if arrival is None else arrival
        header, received = START + round(stamp * MS), START + round(self.now * MS)
        self.aligner.push(self.channels[name], header, received, (stamp if value is None else value,))

    def play(self, *streams):
        """Each stream is a name, its stamps and its delivery delay."""
        for arrival, stamp, name in sorted((t + delay, t, name) for name, stamps, delay in streams for t in stamps):
            self.send(name, stamp, arrival)
        return self

    def _step(self, stamp):
        time = (stamp - START) / MS
        self.order.append(time)
        self.steps[time] = tuple(channel.value and channel.value[0] for channel in self.channels.values())
        self.delays[time] = self.now - time

    def _rewind(self):
        self.rewinds += 1
        self.order.clear()


@pytest.fixture
def rig():
    return Rig(imu=Role.LEAD, joints=Role.FOLLOW)


def every(period, end=1000, start=0):
    return [start + period * index for index in range(int((end - start) / period))]


@pytest.mark.parametrize("delay", [0, 0.5, 7])
def test_a_step_is_made_the_moment_its_streams_have_arrived(rig, delay):
    rig.play(("imu", every(2), 0), ("joints", every(2), delay))
    assert all(rig.steps[t] == (t, t) and rig.delays[t] == delay for t in every(2, 980, 40))


def test_a_slower_stream_delays_only_the_steps_it_belongs_to(rig):
    rig.play(("imu", every(2), 0), ("joints", every(20), 1))
    assert [(rig.steps[t][1], rig.delays[t]) for t in (500, 502, 518)] == [(500, 1), (None, 0), (None, 0)]


def test_a_faster_stream_gives_its_nearest_sample_and_builds_no_lag(rig):
    rig.play(("imu", every(2.5), 0), ("joints", every(1), 0))
    assert all(abs(rig.steps[t][1] - t) <= 0.5 and rig.delays[t] <= 0.5 for t in every(2.5, 990, 40))


def test_a_stream_past_the_bound_is_done_without_and_counted(rig):
    rig.play(("imu", every(2), 0), ("joints", every(2), 40))
    assert (rig.steps[500], rig.delays[500]) == ((500, None), 20)
    assert rig.channels["joints"].dropped[LATE] > 450
    assert rig.channels["joints"].notice(rig.aligner.timeline.now).level is Level.ERROR


def test_a_silent_stream_stops_delaying_and_is_used_again_when_it_returns(rig):
    rig.play(("imu", every(2, 1000), 0), ("joints", every(2, 100), 0.5))
    assert (rig.delays[110], rig.delays[900]) == (20, 0)
    assert "silent for 0.9 s" in rig.channels["joints"].notice(rig.aligner.timeline.now).message
    rig.play(("imu", every(2, 1200, 1000), 0), ("joints", every(2, 1200, 1000), 0.5))
    assert rig.steps[1100] == (1100, 1100)


def test_any_leading_stream_makes_steps():
    rig = Rig(a=Role.LEAD, b=Role.LEAD).play(("a", every(5, 500), 0), ("b", every(5), 1))
    assert (rig.steps[400], rig.steps[900]) == ((400, 400), (None, 900))


def test_a_stream_aside_is_never_waited_for_nor_late():
    rig = Rig(imu=Role.LEAD, fix=Role.ASIDE).play(("imu", every(2), 0), ("fix", [100, 400], 201))
    assert [values[1] for values in rig.steps.values() if values[1]] == [100, 400]
    assert max(rig.delays[t] for t in every(2, 990, 40)) == 0


def test_repeats_nans_and_a_stray_stamp_are_dropped_and_counted(rig):
    for t in every(2, 200):
        rig.send("imu", t, value=nan if t == 100 else None)
        if t == 50:
            rig.send("imu", 46, arrival=t)
        if t in (70, 90):
            rig.send("imu", 5e6 if t == 70 else -5e5, arrival=t)
    assert rig.order == [t for t in every(2, 200) if t != 100]
    assert (rig.channels["imu"].dropped, rig.rewinds) == ({REPEATED: 1, STRAY: 2, ABSURD: 1}, 0)


def test_time_going_back_rewinds_once_even_with_old_samples_in_flight():
    rig = Rig(a=Role.LEAD, b=Role.LEAD).play(("a", every(5, 3000), 0), ("b", every(5, 2995), 0))
    rig.send("a", 0, arrival=3000)
    rig.send("b", 2995, arrival=3001)
    rig.play(("a", every(5, 500, 5), 3000), ("b", every(5, 500), 3002))
    assert (rig.rewinds, rig.steps[400]) == (1, (400, 400))
    assert not any(channel.stamp_fault for channel in rig.channels.values())


def test_a_gap_loses_no_sample(rig):
    rig.play(("imu", every(2, 100) + every(2, 9000, 8000), 0))
    assert 8000 in rig.steps
    assert not rig.channels["imu"].dropped


def test_a_stream_on_another_clock_is_placed_by_its_arrival(rig):
    for t in every(2):
        rig.send("imu", t)
        rig.send("joints", t - 60_000, arrival=t, value=t)
    assert rig.steps[500] == (500, 500)
    assert "another clock, -60.0 s" in rig.channels["joints"].stamp_fault


def test_queues_are_bounded(rig):
    rig.play(("joints", every(1, 10_000), 0))
    assert len(rig.channels["joints"].queue) == QUEUE_LIMIT


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(-30, 30) | st.integers(-(10**6), 10**7)), max_size=300))
def test_steps_only_go_forward_between_rewinds(messages):
    rig = Rig(a=Role.LEAD, b=Role.LEAD, c=Role.FOLLOW)
    for arrival, (name, offset) in enumerate(messages):
        rig.send(name, arrival + offset, arrival)
        assert rig.order == sorted(set(rig.order))
