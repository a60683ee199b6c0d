import os
import re
import shutil
from pathlib import Path
from string import ascii_letters, digits, punctuation

import nbformat
import pytest
import transformers
from tefspan.book.data.answers import load_answers
from tefspan.engine.loading import load_backbone
from tefspan.engine.models import save_tiny_model
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

REAL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TEFSPAN_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[1]


@pytest.fixture(scope="session")
def model_of(tmp_path_factory):
    def model(family, **config):
        return (
            REAL
            if family == "real"
            else str(save_tiny_model(tmp_path_factory.mktemp(family), family, **config))
        )

    return model


@pytest.fixture(scope="session")
def sentencepiece_tokenizer():
    """Like Mistral's first: a text opens with a space, which joins a letter but no digit. It has no template."""
    merges = [("▁", letter) for letter in ascii_letters]
    pieces = ["<unk>", "<s>", "</s>", "▁", *ascii_letters, *digits, *punctuation]
    pieces += [f"<0x{byte:02X}>" for byte in range(256)]
    pieces += ["".join(pair) for pair in merges]
    vocabulary = {piece: i for i, piece in enumerate(pieces)}
    inner = Tokenizer(models.BPE(vocabulary, merges, unk_token="<unk>", byte_fallback=True))
    inner.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    inner.decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=inner, bos_token="<s>", eos_token="</s>", unk_token="<unk>"
    )


@pytest.fixture(scope="session")
def tiny(model_of):
    return model_of("llama")


@pytest.fixture(scope="session", params=["llama", "mistral", "qwen2", "granite", "real"])
def any_model(request, model_of):
    return (
        model_of("granite", logits_scaling=4.0, attention_multiplier=0.1)
        if request.param == "granite"
        else model_of(request.param)
    )


@pytest.fixture
def backbone(tiny):
    return load_backbone(tiny, "cpu", "float32")


@pytest.fixture(scope="session")
def real():
    return load_backbone(REAL, "cpu", "float32")


@pytest.fixture
def sample():
    """A few answers to each question of the embedded sample, and the rubrics."""
    answers, rubrics = load_answers("sample")
    return answers.groupby("question_id").head(3), rubrics


@pytest.fixture
def codebook():
    labels = {"favour": "The writer supports it.", "against": "The writer opposes it."}
    return {"dimensions": {"stance": {"question": "Does the writer support it?", "labels": labels}}}


@pytest.fixture
def data():
    """The folder of public data."""
    if not (folder := Path(os.environ.get("TEFSPAN_DATA", "absent"))).is_dir():
        pytest.skip("needs TEFSPAN_DATA")
    return folder.resolve()


@pytest.fixture
def book(root, tmp_path, monkeypatch):
    """A copy of the book's records, as the working folder."""
    shutil.copytree(root / "book" / "results", tmp_path / "book" / "results")
    (tmp_path / "notebooks" / "profiles").mkdir(parents=True)
    (tmp_path / "_toc.yml").touch()
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def printed(root):
    """A page's blocks of commands."""

    def blocks(page):
        text = (root / page).read_text(encoding="utf-8")
        if page.endswith(".ipynb"):
            cells = nbformat.reads(text, 4).cells
            text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
        return re.findall(r"```bash\n(.*?)```", text, re.S)

    return blocks


@pytest.fixture(scope="session")
def run_cells(root):
    """Execute a chapter in this process, as far as the cell tagged `until`, and return its names.

    `edits` maps a piece of its code, which must stand there once, to what a reader types in its place.
    """

    def run(chapter, given, until="records", edits=()):
        cells = nbformat.read(root / f"notebooks/{chapter}.ipynb", 4).cells
        cells = [cell for cell in cells if cell.cell_type == "code"]
        for old, new in dict(edits).items():
            [cell] = [cell for cell in cells for _ in range(cell.source.count(old))]
            cell.source = cell.source.replace(old, new)
        names = {}
        for cell in cells:
            tags = cell.metadata.get("tags", [])
            exec(cell.source, names)
            if "parameters" in tags:
                names |= given
            if until in tags:
                break
        return names

    return run
