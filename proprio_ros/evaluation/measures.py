"""Every key of metrics.json: what it is called in a report, and how its value is shown."""

from typing import NamedTuple


class Measure(NamedTuple):
    title: str
    unit: str = ""  # as shown
    scale: float = 1.0  # from the stored value to the one shown
    slack: float | None = None  # growth in size, in stored units, too small to be a regression; None for no error

    def show(self, value: float | None) -> str:
        if value is None:
            return "–"
        shown, unit = value * self.scale, self.unit
        if unit.startswith("cm") and abs(shown) >= 100:
            shown, unit = value, unit[1:]
        digits = 0 if abs(shown) >= 1000 else 1 if abs(shown) >= 10 else 2
        return f"{shown:.{digits}f}{'' if unit in ('', '°', '%') else ' '}{unit}"


MEASURES = {
    "rpe_1m": Measure("Drift over 1 m", "cm", 100, 0.001),
    "rpe_1m_xy": Measure("Horizontal drift over 1 m", "cm", 100, 0.001),
    "rpe_5s": Measure("Drift over 5 s", "cm", 100, 0.001),
    "ate_rmse": Measure("Position error, RMS", "cm", 100, 0.005),
    "final_xy": Measure("Final horizontal error", "cm", 100, 0.01),
    "map_rmse": Measure("Error in the map, RMS", "cm", 100, 0.002),
    "map_max": Measure("Largest error in the map", "cm", 100, 0.005),
    "final_z": Measure("Final height error", "cm", 100, 0.01),
    "height_drift": Measure("Height drift, of the path", "%", 100, 0.001),
    "final_yaw_deg": Measure("Final heading error", "°", 1, 0.5),
    "tilt_rmse_deg": Measure("Tilt error, RMS", "°", 1, 0.05),
    "velocity_rmse": Measure("Velocity error, RMS", "cm/s", 100, 0.0005),
    "joint_rmse_deg": Measure("Joint error, RMS", "°", 1, 0.05),
    "joint_max_deg": Measure("Largest joint error", "°", 1, 0.2),
    "position_nees": Measure("Position NEES"),
    "velocity_nees": Measure("Velocity NEES"),
    "joint_nees": Measure("Joint NEES"),
    "path_ratio": Measure("Path length, of the true one", "%", 100),
    "path_m": Measure("True path", "m"),
    "duration_s": Measure("Scored time", "s"),
    "longest_gap_s": Measure("Longest time without an estimate", "s"),
    "velocity_window_s": Measure("Velocity is compared as a mean over", "s"),
    "clock_offset_s": Measure("Estimated clock offset", "ms", 1000),
}


def headline(metrics: dict[str, float | None]) -> list[str]:
    """The few keys that say most about a run."""
    wanted = ["joint_rmse_deg", "rpe_1m" if metrics.get("rpe_1m") is not None else "rpe_5s", "ate_rmse", "final_xy"]
    wanted += ["final_z"] * ("tilt_rmse_deg" in metrics) + ["final_yaw_deg", "map_rmse"]
    return [key for key in wanted if metrics.get(key) is not None]
