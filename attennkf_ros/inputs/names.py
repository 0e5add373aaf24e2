"""Which joint or foot a name stands for. Slots count FR, FL, RR, RL, and within a leg hip, thigh, calf."""

import re
from collections.abc import Callable, Sequence

from attennkf_ros.estimation.legs import JOINTS, LEGS
from proprio_ros.messages.cdr import Layout
from proprio_ros.problems import InputError

JOINT_NAMES = [f"{leg}_{joint}_joint" for leg in LEGS for joint in JOINTS]
FOOT_NAMES = [f"{leg}_foot" for leg in LEGS]

_LEG_WORDS = {"fr": 0, "rf": 0, "fl": 1, "lf": 1, "rr": 2, "rh": 2, "hr": 2, "rl": 3, "lh": 3, "hl": 3}
_ENDS, _SIDES = {"front": 0, "rear": 2, "back": 2, "hind": 2}, {"right": 0, "left": 1}
# "tight" is how snt-arg/unitree_ros spells it; "upper" and "lower" are CHAMP's; HAA, HFE and KFE are ANYmal's.
_JOINT_WORDS = {"hip": 0, "haa": 0, "thigh": 1, "tight": 1, "upper": 1, "hfe": 1, "calf": 2, "lower": 2, "kfe": 2}


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+|\d+", name.lower().rpartition("/")[2])


def _leg(words: Sequence[str]) -> int | None:
    legs = [_LEG_WORDS[word] for word in words if word in _LEG_WORDS]
    legs += [_ENDS[end] + _SIDES[side] for end in words if end in _ENDS for side in words if side in _SIDES]
    return legs[0] if len(legs) == 1 else None


def joint_slot(name: str) -> int | None:
    words = _words(name)
    leg, joints = _leg(words), [_JOINT_WORDS[word] for word in words if word in _JOINT_WORDS]
    return None if leg is None or len(joints) != 1 or "rotor" in words else 3 * leg + joints[0]


def foot_slot(name: str) -> int | None:
    words = _words(name)
    is_joint = any(word in _JOINT_WORDS or word.isdigit() or word == "joint" for word in words[-2:])
    return _leg(words) if {"foot", "toe"} & set(words) or not is_joint else None


def match(names: Sequence[str], given: Sequence[str], recognise: Callable[[str], int | None]) -> dict[int, int]:
    """For each slot that `names` fill, its index among them. `given` names, if any, replace recognition."""
    found: dict[int, int] = {}
    for index, name in enumerate(names):
        slot = (given.index(name) if name in given else None) if given else recognise(name)
        if slot in found:
            raise InputError(
                f"'{names[found[slot]]}' and '{name}' stand for the same part; set joint_names or foot_names"
            )
        if slot is not None:
            found[slot] = index
    return dict(sorted(found.items()))


def has_leg_joints(layout: Layout) -> bool:
    return layout.lengths["position"] > 0 and bool(match(layout.names("name"), (), joint_slot))


def has_foot_forces(layout: Layout) -> bool:
    return layout.lengths["effort"] >= 4 and len(match(layout.names("name"), (), foot_slot)) == 4
