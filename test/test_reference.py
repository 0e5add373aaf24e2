import runpy
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_page_of_parameters_is_current():
    page = runpy.run_path(ROOT / "scripts/reference.py")["page"]
    assert (ROOT / "docs/parameters.md").read_text(encoding="utf-8") == "\n".join(page()) + "\n"
