"""`tefspan book`: execute the chapters through papermill, and build the site."""

import os
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

import nbformat
import yaml
from joblib import cpu_count

from tefspan.book import copies
from tefspan.book.claims import read_claims
from tefspan.book.data.answers import ANSWERS, TASKS, load_set
from tefspan.book.data.posts import POSTS, load_posts
from tefspan.book.profiles import Planned, having, print_plan, read_profile
from tefspan.book.records import book_root
from tefspan.errors import InputError, unknown
from tefspan.storage import replacing

_MOST_AT_ONCE = 3  # a quick chapter takes up to about 3 GB


def build(
    profile: str = "quick",
    only: str | None = None,
    plan: bool = False,
    dir: Path | None = None,
    claim: str | None = None,
    model: str | None = None,
    dataset: str | None = None,
    card: str | None = None,
    load_in_4bit: bool = False,
    again: bool = False,
) -> int:
    """Do the profile's runs, then refresh the chapters at the quick size so that they draw every record."""
    if profile == "quick" and (claim or model or dataset or card or load_in_4bit):
        raise InputError("--claim, --model, --dataset, --card and --load-in-4bit need --profile cpu or gpu.")
    root = source = (dir or book_root(otherwise=Path("tefspan-book"))).resolve()
    if copies.is_behind(copies.SHIPPED, root):
        if plan:  # which changes nothing
            source = copies.SHIPPED
        else:
            copies.copy_book(copies.SHIPPED, root)

    refreshes = read_profile(source, "quick", only)
    if profile == "quick" and plan:
        print(*refreshes, sep="\n")
        return 0
    runs = [] if profile == "quick" else read_profile(source, profile, only, load_in_4bit)
    claims = read_claims(source) if claim or plan else {}
    if claim:
        key = claim.upper()
        if key not in claims:
            raise unknown("claim", claim, claims)
        claims = {key: claims[key]}
        bearing = claims[key].runs_among(runs)
        runs = [run for run in runs if run in bearing]
        if not runs:
            raise InputError(f"None of these runs bears on {key}. See --plan.")
    if model:
        runs = having(runs, "model", model)
    if dataset:
        runs = having(runs, "dataset", dataset)

    if plan:
        needed = {key: each.runs_among(runs) for key, each in claims.items()}
        list_all = profile != "gpu" or bool(only or claim or model or dataset)
        card = card or ("" if profile == "gpu" else None)
        print_plan(root if (root / "_toc.yml").exists() else source, runs, needed, card, list_all)
        return 0
    waiting = [run for run in runs if again or not run.is_done(root)]
    if len(waiting) < len(runs):
        print(f"Skipping {len(runs) - len(waiting)} runs that are done. --again repeats them.")
    return _run_and_publish(root, waiting, refreshes)


def _obstacle(run: Planned) -> str:
    """Why a long run's model or data cannot be had; or nothing."""
    given = run.given
    models = [] if given.get("base_url") else [given.get("model", ""), given.get("nli_model", "")]
    sets = f"{given.get('dataset', '')}+{given.get('test_on', '')}".split("+")
    if run.chapter == "apply/both":  # its tasks share names with other sets
        sets = []
    causes = [*map(_lack_of_model, models), *map(_lack_of_data, sets)]
    return next(filter(None, causes), "")


@cache
def _lack_of_model(name: str) -> str:
    from transformers.utils import cached_file

    from tefspan.engine.models import choose_revision

    try:
        if "/" in name and not Path(name).is_dir():
            cached_file(name, "config.json", revision=choose_revision(name))
    except (OSError, ValueError):
        return f"The model {name} cannot be had. If it is gated, accept its terms and run `hf auth login`."
    return ""


@cache
def _lack_of_data(name: str) -> str:
    try:
        if name in POSTS:
            load_posts(name)
        elif name in ANSWERS or name in TASKS:
            load_set(name)
    except InputError as error:
        return str(error)
    return ""


def _run_and_publish(root: Path, long_runs: list[Planned], refreshes: list[Planned]) -> int:
    obstacles = {run: cause for run in long_runs if (cause := _obstacle(run))}
    for cause, count in Counter(obstacles.values()).items():
        print(f"Leaving out {count} of the runs. {cause}", file=sys.stderr, flush=True)
    # A long run has the machine to itself, since it may be timed. A quick one cannot use several cores.
    outcomes = [_attempt(root, run) for run in long_runs if run not in obstacles]
    at_once = max(1, min(len(refreshes), cpu_count(), _MOST_AT_ONCE))
    refresh = partial(_attempt, root, publish=True, threads=cpu_count() // at_once)
    with ThreadPoolExecutor(at_once) as pool:
        outcomes += pool.map(refresh, refreshes)

    failed = [f"{run}: left out" for run in obstacles] + list(filter(None, outcomes))
    status = _build_site(root) if None in outcomes else 0
    if failed:
        print("These runs failed:", *failed, sep="\n  ", file=sys.stderr)
    return 1 if failed else status


def _attempt(root: Path, run: Planned, publish: bool = False, threads: int | None = None) -> str | None:
    """Execute a run and keep its notebook. Returns a line for the list of failures, if it failed."""
    notebook = root / "notebooks" / f"{run.chapter}.ipynb"
    kept = run.notebook(root)
    unfinished = kept.with_suffix(".unfinished.ipynb")
    print(f"Executing {run}\n", end="", flush=True)  # one write, so that lines do not interleave
    if not _execute(notebook, unfinished, run.given, threads):
        return f"{run}: see {unfinished}"
    unfinished.replace(kept)
    if publish:
        _publish(kept, notebook)
    return None


def _execute(notebook: Path, output: Path, parameters: dict[str, Any], threads: int | None = None) -> bool:
    output.parent.mkdir(parents=True, exist_ok=True)
    # Its own process, so that the kernel starts in the book's folder under this very Python.
    command = [sys.executable, "-m", "papermill", str(notebook), str(output)]
    command += ["--cwd", str(notebook.parents[2]), "--no-progress-bar", "--log-level", "ERROR"]
    if parameters:
        command += ["-y", yaml.safe_dump(parameters)]
    environment = dict(os.environ)
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    environment.setdefault("PYTHONUTF8", "1")  # which Windows does not assume
    if threads:
        environment.setdefault("OMP_NUM_THREADS", str(threads))
    done = subprocess.run(
        command, env=environment, stderr=subprocess.PIPE, encoding="utf-8", errors="replace", check=False
    )
    if done.returncode:
        print(*done.stderr.strip().splitlines()[-1:], file=sys.stderr)
    return done.returncode == 0


def _publish(executed: Path, notebook: Path) -> None:
    """Put the outputs in the chapter, without papermill's times and paths, which differ from run to run."""
    content = nbformat.read(executed, as_version=4)
    content.metadata = {"kernelspec": content.metadata.kernelspec, "language_info": {"name": "python"}}
    content.cells = [
        cell for cell in content.cells if "injected-parameters" not in cell.metadata.get("tags", [])
    ]
    for cell in content.cells:
        cell.metadata = {k: v for k, v in cell.metadata.items() if v and k not in ("papermill", "execution")}
    with replacing(notebook) as scratch:
        nbformat.write(content, scratch)


def _build_site(root: Path) -> int:
    program = "from jupyter_book.cli.main import main; main()"
    command = [sys.executable, "-X", "utf8", "-c", program, "build", str(root)]
    command += ["--all", "--warningiserror", "--keep-going", "-q"]
    return int(subprocess.run(command, check=False).returncode != 0)
