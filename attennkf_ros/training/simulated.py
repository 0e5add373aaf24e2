"""Training in simulation, from the runs to the model files."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from attennkf_ros.estimation.compensator import shipped_model
from attennkf_ros.estimation.model_file import is_model_file
from attennkf_ros.training.contact import train_contact
from attennkf_ros.training.corpus import Corpus, simulated_examples
from attennkf_ros.training.fit import fit
from attennkf_ros.training.options import Design
from proprio_ros.files import atomic_file

CONTACT_RUNS = 432  # the contact network gains nothing from more


def train_compensators(corpus: Corpus, models: Mapping[Path, tuple[Design, int]], seed: int) -> None:
    """Write each file from its design and number of steps, all from the same examples."""
    examples, scenarios = simulated_examples(corpus), corpus.scenarios()
    record = {
        "data": "simulated",
        "runs": len(scenarios),
        "periods": sum(map(len, examples)),
        "gaits": sorted({scenario.gait_name for scenario in scenarios}),
        "terrains": sorted({scenario.terrain_name for scenario in scenarios}),
        "seed": seed,
    }
    for path, (design, steps) in models.items():
        fit(design, examples, steps, seed).save(path, "go1", {**record, "steps": steps})


def train_shipped(corpus: Corpus, folder: Path, steps: int, seed: int) -> list[Path]:
    """The contact model and both compensators. None is replaced unless all three are trained."""
    paths = [folder / "contact.onnx", *(folder / shipped_model(name, "go1").name for name in ("attennkf", "innkf"))]
    with ExitStack() as stack:
        contact, attennkf, innkf = (stack.enter_context(atomic_file(path, is_ours=is_model_file)) for path in paths)
        designs = {
            attennkf: (Design(schedule="polished"), steps),
            innkf: (Design("tcn", schedule="polished"), steps // 3 + 1),
        }
        train_compensators(corpus, designs, seed)
        train_contact(corpus.scenarios()[:CONTACT_RUNS], contact, corpus.cache, corpus.workers, seed=seed)
    return paths
