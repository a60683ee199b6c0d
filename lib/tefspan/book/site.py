"""Execute the chapters through papermill and build the site."""

import os
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import nbformat
import yaml
from joblib import cpu_count

from tefspan.book import copies
from tefspan.book.claims import runs_by_claim
from tefspan.book.preflight import obstacle
from tefspan.book.profiles import Run, choose, read_runs
from tefspan.book.records import book_root
from tefspan.errors import InputError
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
    root = _find(dir)
    shipped = copies.packaged()
    is_new = not (root / "_toc.yml").exists()
    is_old = not is_new and copies.is_out_of_date(shipped, root)
    if is_old and not plan:
        copies.update_copy(shipped, root)
    source = shipped if is_new or (is_old and plan) else root

    refreshes = read_runs(source, "quick", only)
    runs = [] if profile == "quick" else read_runs(source, profile, only)
    if load_in_4bit:
        runs = [run.in_4bit() for run in runs]
    runs = choose(runs, runs_by_claim(source, runs) if claim else {}, claim, model, dataset)
    if plan and profile == "quick":
        print(*refreshes, sep="\n")
    elif plan:
        from tefspan.book.plan import print_plan

        claims = runs_by_claim(source, runs)
        if claim:
            claims = {claim.upper(): runs}
        list_all = profile != "gpu" or bool(only or claim or model or dataset)
        card = card or ("" if profile == "gpu" else None)
        print_plan(shipped if is_new else root, runs, claims, card, list_all)
    if plan:
        return 0

    if is_new:
        copies.copy_book(shipped, root)
    waiting = [run for run in runs if again or not run.is_done(root)]
    if len(waiting) < len(runs):
        print(f"Skipping {len(runs) - len(waiting)} runs that are done. --again repeats them.")
    return _run_and_publish(root, waiting, refreshes)


def _run_and_publish(root: Path, long_runs: list[Run], refreshes: list[Run]) -> int:
    causes = [obstacle(run.chapter, run.given) for run in long_runs]
    for cause, count in Counter(filter(None, causes)).items():
        print(f"Leaving out {count} of the runs. {cause}", file=sys.stderr, flush=True)
    left_out = []
    outcomes = []
    # A long run has the machine to itself, since it may be timed. A quick one cannot use several cores.
    for run, cause in zip(long_runs, causes, strict=True):
        if cause:
            left_out.append(f"{run}: left out")
        else:
            outcomes.append(_attempt(root, run))
    at_once = max(1, min(len(refreshes), cpu_count(), _MOST_AT_ONCE))
    refresh = partial(_attempt, root, publish=True, threads=cpu_count() // at_once)
    with ThreadPoolExecutor(at_once) as pool:
        outcomes += pool.map(refresh, refreshes)

    failed = left_out + list(filter(None, outcomes))
    status = _build_site(root) if None in outcomes else 0
    if failed:
        print("These runs failed:", *failed, sep="\n  ", file=sys.stderr)
    return 1 if failed else status


def _attempt(root: Path, run: Run, publish: bool = False, threads: int | None = None) -> str | None:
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


def _find(folder: Path | None) -> Path:
    try:
        return (folder or book_root()).resolve()
    except InputError:
        return Path("tefspan-book").resolve()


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
