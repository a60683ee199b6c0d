import ast
import re
import tomllib
from pathlib import Path

import nbformat
import pytest
import yaml
from tefspan.book import records
from tefspan.book.chapter import check_parameters
from tefspan.book.profiles import read_profile
from tefspan.ruspan.settings import Settings

ROOT = Path(__file__).parents[2]
CHAPTERS = sorted(
    path.relative_to(ROOT / "notebooks").with_suffix("").as_posix()
    for path in ROOT.glob("notebooks/*/*.ipynb")
)


def code_cells(chapter):
    return [
        cell
        for cell in nbformat.read(ROOT / f"notebooks/{chapter}.ipynb", 4).cells
        if cell.cell_type == "code" and "setup" not in cell.metadata.get("tags", [])
    ]


def parameters_of(chapter, given):
    namespace = {}
    exec(code_cells(chapter)[0].source, namespace)
    return check_parameters(namespace | given)


def test_the_two_lists_of_dependencies_agree():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    python, _, pip = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    assert python == f"python{project['requires-python']}"
    assert pip["pip"] == [*project["dependencies"], *project["optional-dependencies"]["test"], "-e ."]


def test_every_chapter_is_run_and_published():
    assert sorted(run.chapter for run in read_profile(ROOT, "quick")) == CHAPTERS
    assert sorted(re.findall(r"notebooks/(\S+)", (ROOT / "_toc.yml").read_text())) == CHAPTERS


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_parameters_are_commented_literals_that_are_checked_and_used(chapter):
    first, check, *rest = code_cells(chapter)
    assert "parameters" in first.metadata.tags and "check_parameters(globals())" in check.source
    read = {n.id for cell in rest for n in ast.walk(ast.parse(cell.source)) if isinstance(n, ast.Name)}
    for line in ast.parse(first.source).body:
        assert isinstance(line.value, ast.Constant) and line.target.id in read
        assert "  # " in first.source.splitlines()[line.lineno - 1]


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_stored_outputs_are_clean_and_figures_have_alt_text(chapter):
    for cell in code_cells(chapter):
        assert cell.execution_count
        for output in cell.outputs:
            assert output.output_type != "error" and output.get("name") != "stderr"
            assert "image/png" not in output.get("data", {}) or cell.metadata.mystnb.image.alt


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_no_figure_or_table_waits_for_its_runs(chapter):
    for cell in code_cells(chapter):
        for output in cell.outputs:
            assert "once its runs are recorded" not in output.get("data", {}).get("text/markdown", "")


@pytest.mark.parametrize("profile", ["cpu", "gpu"])
def test_profiles_give_parameters_that_the_chapters_take(profile):
    for run in read_profile(ROOT, profile):
        assert run.given.items() <= parameters_of(run.chapter, run.given).items()


def test_the_gpu_profile_trains_with_the_papers_settings():
    paper = {
        "epochs": 5,
        "learning_rate": 2e-4,
        "batch_size": 16,
        "lora_rank": 64,
        "lora_alpha": 64,
        "lora_dropout": 0.1,
    }
    assert paper.items() <= vars(Settings()).items()
    for run in read_profile(ROOT, "gpu", "benchmarks"):
        given = run.given
        generates, large = "generation" in given["method"], re.search("[78]B", given["model"])
        epochs = 2 if "test_on" in given else 3 if generates or given["dataset"] == "alice_lp" else 5
        rate = 1e-4 if generates else 5e-5 if large else 2e-4
        assert (paper | {"epochs": epochs, "learning_rate": rate}).items() <= run.parameters.items()


@pytest.mark.parametrize("table", ["mono", "transfer", "other_tasks"])
def test_the_gpu_profile_has_every_cell_of_the_papers_tables(table):
    grid = {
        (Path(given["model"]).name, given["method"], name)
        for given in [run.given for run in read_profile(ROOT, "gpu", "benchmarks")]
        if ("test_on" in given) == (table == "transfer") and not {"rubrics", "solution"} & set(given)
        for name in given.get("test_on", given["dataset"]).split("+")
    }
    cells = records.read_published(f"ruspan_{table}").replace(
        {"benchmark": {"_(seen|trump|italian)": ""}}, regex=True
    )
    same_model = {"ruspan_.*": "ruspan_no_align", "rubric_retrieval": "rim_reindexed"}
    cells = cells.replace({"method": same_model}, regex=True)
    assert set(cells[["backbone", "method", "benchmark"]].itertuples(index=False, name=None)) <= grid
