"""The two promises: programs written against a release keep working, and its files keep opening."""

import ast
import inspect
import json
import shutil
from dataclasses import fields, replace
from pathlib import Path

import nbformat
import pandas as pd
import pytest
import tefspan
from tefspan.answers.rubrics import read_rubrics
from tefspan.book.records import read_record
from tefspan.cli import commands
from tefspan.engine.loading import load_backbone
from tefspan.posts.codebook import read_codebook
from tefspan.posts.sentence_rules import CORRECTIONS
from tefspan.ruspan.questions import Question
from tefspan.ruspan.settings import METHODS, Settings
from tefspan.tef.dimension import Dimension
from tefspan.tef.fusion import RULES
from tefspan.tef.judge import Judge
from tefspan.tef.prompts import STYLES
from tefspan.tef.splitting import SPLITTERS

ROOT = Path(__file__).parents[1]
FORMATS = Path(__file__).with_name("formats")


def interface():
    """Everything that is public, by name. An argument that can be given by position has its place."""
    scorer, found = tefspan.Scorer, {}
    for function in (
        tefspan.fuse,
        tefspan.measure,
        tefspan.train,
        scorer.load,
        scorer.zero_shot,
        scorer.save,
        scorer.score,
    ):
        found[function.__qualname__] = [
            f"{i}:{name}" * (p.kind == p.POSITIONAL_OR_KEYWORD)
            + name * (p.kind != p.POSITIONAL_OR_KEYWORD)
            + "=" * (p.default is not p.empty)
            for i, (name, p) in enumerate(inspect.signature(function).parameters.items())
        ]
    for name, parser in commands()[1].items():
        found[f"tefspan {name}"] = [
            (a.option_strings or [a.dest])[-1] + "=" * (not a.required) for a in parser._actions[1:]
        ]
    for path in sorted(ROOT.glob("notebooks/*/*.ipynb")):
        source = next(
            c.source for c in nbformat.read(path, 4).cells if "parameters" in c.metadata.get("tags", [])
        )
        found[f"{path.parent.name}/{path.stem}"] = [line.target.id + "=" for line in ast.parse(source).body]
    fused, measured = (inspect.signature(f).return_annotation for f in (tefspan.fuse, tefspan.measure))
    names = {
        "defaults": [
            f"{function.__name__}.{name}={p.default!r}"
            for function in (tefspan.fuse, tefspan.measure, tefspan.train)
            for name, p in inspect.signature(function).parameters.items()
            if p.default is not p.empty
        ],
        "results": [f.name for kind in (fused, measured) for f in fields(kind) if f.name[0] != "_"],
        "corrections": CORRECTIONS,
        "styles": STYLES,
        "splitters": SPLITTERS,
        "names": tefspan.__all__,
        "rules": RULES,
        "methods": METHODS,
        "settings": [f.name for f in fields(Settings)],
    }
    return found | {kind: [f"{name}=" for name in listed] for kind, listed in names.items()}


def test_what_the_released_interface_has_lost_is_in_the_changelog():
    pinned, now = json.loads((FORMATS / "interface.json").read_text()), interface()
    changelog = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8").splitlines()
    for name, listed in pinned.items():
        lines = " ".join(line for line in changelog if f"`{name}`" in line)
        if name not in now:
            assert lines, f"{name} is gone"
            continue
        for lost in set(listed) - set(now[name]):
            assert f"`{lost.removesuffix('=')}`" in lines, f"{name} has lost {lost}"
        assert all(new.endswith("=") for new in set(now[name]) - set(listed)), f"{name} needs a new argument"


def test_a_stored_codebook_opens():
    labels = {"favour": "The writer supports it.", "against": "The writer opposes it."}
    expected = Dimension("Does the writer support {topic}?", labels, "It takes no side.", ("F", "A", "N"))
    assert read_codebook(FORMATS / "codebook.yaml") == {"stance": expected}


@pytest.mark.parametrize("name", ["rubrics.yaml", "rubrics.csv"])
def test_stored_rubrics_open(name):
    assert read_rubrics(FORMATS / name) == {
        "q1": Question("Warum?", {"0": "Nein.", "2": "Ja."}, "Darum.", "Ein Text.", "de")
    }


def test_a_stored_record_opens_whole():
    from tefspan.book.tef_runs import Run

    run = Run(read_record(FORMATS / "record-1.json"))
    assert run.title == "SmolLM2-135M on VAST test items, n = 2"
    assert run.table[["gold", "direct", "tef"]].to_numpy().tolist() == [[1, 0, 0], [0, 0, 0]]
    assert list(run.table.direct_confidence) == pytest.approx([0.8414545, 0.8981322])
    assert list(run.corrected("descriptions").table.tef) == [1, 1]


@pytest.mark.parametrize("folder", sorted(path.name for path in FORMATS.glob("scorer-*")))
def test_a_stored_scorer_gives_its_stored_scores(folder, monkeypatch):
    monkeypatch.chdir(FORMATS)
    expected = pd.read_csv(f"{folder}/scores.csv")
    scored = tefspan.Scorer.load(folder, device="cpu").score(
        expected[["question_id", "answer"]], "rubrics.yaml"
    )
    assert list(scored.p_2) == pytest.approx(list(expected.p_2), abs=1e-5)


def test_a_stored_cache_spares_the_model(tmp_path):
    (tmp_path / "cache").mkdir()
    shutil.copy(FORMATS / "judgments-1.sqlite", tmp_path / "cache")
    backbone = replace(load_backbone(FORMATS / "backbone", "cpu", "float32"), name="sample", revision="1")
    [[row]] = Judge(backbone, read_codebook(FORMATS / "codebook.yaml")["stance"])([["Yes."]])
    assert backbone.tokens_read == 0 and row.sum() == pytest.approx(1)
