"""A MuJoCo Go1: `scenario` describes a run, `variation` draws many, and `runs` turns them into recordings."""
