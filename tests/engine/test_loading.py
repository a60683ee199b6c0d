import sys

import pytest
import torch
import transformers
from tefspan import InputError
from tefspan.book.profiles import read_profile
from tefspan.engine import loading, models
from tefspan.engine.loading import load_backbone, model_to_measure, model_to_train


@pytest.mark.parametrize(
    ("size_gb", "in_4bit", "language", "name"),
    [
        (0, False, "en", "SmolLM2"),
        (0, False, "zh", "granite"),
        (0, False, "ja", "granite"),
        (23, False, "zh", "Qwen"),
        (11, False, "en", "SmolLM2"),
        (11, True, "en", "Qwen"),
    ],
)
def test_the_default_follows_the_card_and_the_language(monkeypatch, size_gb, in_4bit, language, name):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: size_gb > 0)
    monkeypatch.setattr(torch.version, "cuda", None)  # so that a CUDA build asks no driver
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (0, size_gb * 2**30))
    assert name in model_to_measure(language == "en", None, in_4bit)


@pytest.fixture
def second_card(monkeypatch):
    """This process was given card 1, which has no bfloat16. The list holds what transformers was asked for."""
    asked = []

    def out_of_memory(name, **options):
        asked.append(options)
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 130.00 MiB.")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.version, "cuda", None)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: including_emulation)
    monkeypatch.setattr(transformers.AutoModelForCausalLM, "from_pretrained", out_of_memory)
    return asked


def test_a_process_loads_onto_its_own_card_and_says_when_the_model_does_not_fit(tiny, second_card):
    with pytest.raises(InputError, match="runs out of memory while it loads in float16.*--load-in-4bit"):
        load_backbone(tiny)
    assert second_card[0]["device_map"] == {"": "cuda:1"} and second_card[0]["dtype"] == torch.float16
    assert second_card[0]["use_kernels"] is False


def test_the_default_to_train_on_a_card_is_open(second_card):
    assert model_to_train(None) == "HuggingFaceTB/SmolLM2-1.7B-Instruct"


@pytest.mark.parametrize("cause", ["an old driver", "an old card"])
def test_a_card_that_goes_unused_is_named(monkeypatch, cause):
    monkeypatch.setattr(loading.shutil, "which", lambda name: name)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cause == "an old card")
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (7, 0))
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_90a", "compute_120"])
    with pytest.warns(UserWarning, match="goes unused.*driver 580"):
        assert loading.choose_device() == "cpu"
    with pytest.raises(InputError, match="driver 580"):
        loading.choose_device("cuda")


def test_a_mac_takes_16_bits():
    assert loading.choose_precision("mps") == "bfloat16"


def test_4_bit_without_bitsandbytes_says_what_is_missing(tiny, monkeypatch):
    monkeypatch.setitem(sys.modules, "bitsandbytes", None)
    with pytest.raises(InputError, match="needs the package bitsandbytes"):
        load_backbone(tiny, load_in_4bit=True)


def test_every_default_model_and_every_model_of_the_profiles_is_pinned(root):
    named = {loading._PAPERS, loading._FOR_ENGLISH, loading._MULTILINGUAL, model_to_train("cpu")}
    for path in root.glob("notebooks/profiles/*.yaml"):
        for given in [run.given for run in read_profile(root, path.stem)]:
            named |= {given.get("model", ""), given.get("nli_model", "")}
    assert len(named) > 10 and named - {""} <= set(models.PINS)


@pytest.fixture
def hub(tiny, tmp_path, monkeypatch):
    """A hub that serves the tiny model as `made/up`, pinned at `aaaa`. It maps revisions to commits."""
    commits = {None: "bbbb"}

    def cached_file(name, file, revision=None):
        if revision not in commits:
            raise OSError(f"{revision} is not a valid git identifier")
        return tmp_path / commits[revision] / file

    for kind in (transformers.AutoModelForCausalLM, transformers.AutoTokenizer):

        def from_pretrained(name, revision, load=kind.from_pretrained, **options):
            cached_file(name, "config.json", revision)
            return load(tiny, **options)

        monkeypatch.setattr(kind, "from_pretrained", from_pretrained)
    monkeypatch.setitem(models.PINS, "made/up", "aaaa")
    monkeypatch.setattr(models, "cached_file", cached_file)
    return commits


def test_a_pin_is_loaded_though_the_hub_has_moved_on(hub):
    hub["aaaa"] = "aaaa"
    assert load_backbone("made/up", "cpu", "float32").identity["revision"] == "aaaa"


def test_a_pin_that_the_hub_cannot_serve_gives_a_warning_and_the_revision_used(hub):
    with pytest.warns(UserWarning, match="cannot serve made/up at aaaa.*Using bbbb"):
        assert load_backbone("made/up", "cpu", "float32").identity["revision"] == "bbbb"


@pytest.mark.parametrize("revision", ["cccc", "aaaa"])
def test_a_revision_that_is_named_is_never_replaced_though_it_be_the_pin(hub, revision):
    with pytest.raises(InputError, match=f"{revision} is not a valid"):
        load_backbone("made/up", "cpu", "float32", revision=revision)


def test_the_tiny_model_is_whole_when_the_second_of_several_processes_makes_it(monkeypatch):
    with monkeypatch.context() as second:
        second.setattr(torch.distributed, "is_initialized", lambda: True)
        second.setattr(torch.distributed, "get_rank", lambda *_: 1)
        models.locate(models.TINY)
    assert load_backbone(models.TINY, "cpu", "float32").packed


def test_of_two_processes_that_make_the_tiny_model_the_first_keeps_its_files(monkeypatch):
    save, firsts = models.save_tiny_model, []

    def overtaken(folder):
        monkeypatch.setattr(models, "save_tiny_model", save)
        firsts.append(models.revision_of(models.locate(models.TINY), None))
        return save(folder)

    monkeypatch.setattr(models, "save_tiny_model", overtaken)
    assert [models.revision_of(models.locate(models.TINY), None)] == firsts
