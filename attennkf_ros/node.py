"""`attennkf_node`."""

from proprio_ros.live.main import run_node


def main() -> int:
    return run_node("attennkf")


if __name__ == "__main__":
    raise SystemExit(main())
