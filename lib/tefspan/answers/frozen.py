"""What a frozen model makes of an answer, once it has read the question. No gradient is taken."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from sklearn.utils.extmath import randomized_svd

from tefspan.answers.stored import Description
from tefspan.engine import int8
from tefspan.engine.backbone import Backbone, announce
from tefspan.engine.backend import Hardware, is_heard
from tefspan.engine.cache import through_cache
from tefspan.engine.loading import choose_device, shared_backbone
from tefspan.engine.segments import Pack, Segment
from tefspan.learn.features import Standard
from tefspan.learn.head import Array
from tefspan.ruspan.questions import Answer, Question
from tefspan.storage import digest

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"

# A saved scorer has learnt these words and these layers. Changing one needs a new scorer format.
TASK = "A teacher checks whether a student's answer is correct.\n\n"
CLOSING = "\nThe student answer is"
DEPTH = 2 / 3  # the last layers serve the next word, and say less about the answer
TAPS = (3 / 4, 7 / 8, 1)  # of the layers that are kept: 12, 14 and 16 of a model's 24
MAX_LENGTH = 2048
COMPONENTS = 1000
_STATES_LENGTH = 2**0.5  # the words have length one, so the states count double
_FITTED_ON = 5000  # answers at most, for the components


@dataclass(frozen=True)
class Reader:
    """Reads answers' states, standardises them, scales them to one length, and keeps their leading components."""

    backbone: Backbone
    arrays: Mapping[str, Array]  # the mean, the spread and the components

    def __call__(
        self, answers: Sequence[Answer], questions: Mapping[str, Question], progress: bool
    ) -> tuple[Array, Array]:
        """The reduced states, and whether each answer was shortened."""
        states, shortened = read_states(self.backbone, answers, questions, progress)
        return self.reduced(states), shortened

    def reduced(self, states: Array) -> Array:
        standard = Standard(self.arrays["mean"], self.arrays["spread"])
        components = self.arrays["components"].astype(np.float32)
        parts = np.array_split(states, 1 + len(states) // 1000)  # so that no second copy of all is made
        return np.vstack([standard(part) @ components.T for part in parts])


def fit_reader(
    hardware: Hardware, answers: Sequence[Answer], questions: Mapping[str, Question], progress: bool
) -> tuple[Reader, Array]:
    """A reader that is fitted to these answers, and their reduced states."""
    backbone = _load(hardware)
    states, _ = read_states(backbone, answers, questions, progress)
    some = states[np.random.default_rng(0).permutation(len(states))[:_FITTED_ON]]
    standard = Standard.of(some)
    components = randomized_svd(standard(some), min(COMPONENTS, *some.shape), n_iter=2, random_state=0)[2]
    reader = Reader(
        backbone, vars(standard) | {"components": (_STATES_LENGTH * components).astype(np.float16)}
    )
    return reader, reader.reduced(states)


def restore_reader(description: Description, arrays: Mapping[str, Array], hardware: Hardware) -> Reader:
    if hardware.precision is None and description.precision == "int8":
        hardware = replace(hardware, precision="int8" if has_int8(hardware) else "float32")
        if hardware.precision != "int8":
            warnings.warn("This scorer was made in int8, which cannot run here. Using float32.", stacklevel=4)
    return Reader(_load(hardware, description.revision), arrays)


def _load(hardware: Hardware, revision: str | None = None) -> Backbone:
    model = hardware.model or DEFAULT_MODEL
    return shared_backbone(model, hardware.device, hardware.precision, hardware.load_in_4bit, revision, DEPTH)


def has_int8(hardware: Hardware) -> bool:
    return not hardware.load_in_4bit and choose_device(hardware.device) == "cpu" and int8.can_run()


class _Prompter:
    """Lays out the answers to one question, so that they share its tokens."""

    def __init__(self, backbone: Backbone, question: Question) -> None:
        self._backbone = backbone
        self._closing = self._encode(CLOSING)
        self._limit = min(MAX_LENGTH, backbone.max_length) - len(self._closing)
        reference = question.solution or list(question.levels.values())[-1]
        asked = self._encode(f"Question: {question.question}\nReference answer: {reference}\nStudent answer:")
        bos = backbone.tokenizer.bos_token_id
        opening = ([] if bos is None else [bos]) + self._encode(TASK)
        room = self._limit - len(opening) - len(asked)
        if room < 1:
            raise question.no_room(self._limit)
        passage = self._encode(f"{question.passage}\n\n") if question.passage else []
        kept = passage[: room * 3 // 4]
        self._passage_is_cut = len(kept) < len(passage)
        self._context = Segment(tuple(opening + kept + asked), is_common=True)

    def __call__(self, answer: str) -> tuple[list[Segment], bool]:
        """The two segments whose last states are read, and whether anything had to be cut."""
        tokens = self._encode(f" {answer}")
        said = self._context.then(tokens[: self._limit - self._context.end])
        shortened = self._passage_is_cut or len(said.tokens) < len(tokens)
        return [said, said.then(self._closing)], shortened

    def _encode(self, text: str) -> list[int]:
        plain = self._backbone.as_text(text)
        return self._backbone.tokenizer.encode(plain, add_special_tokens=False, verbose=False)


@torch.no_grad()
def read_states(
    backbone: Backbone,
    answers: Sequence[Answer],
    questions: Mapping[str, Question],
    progress: bool = False,
    plain: bool = False,
) -> tuple[Array, Array]:
    """(answers, 2 tokens x 3 layers x hidden), and whether each was shortened. `plain` is the reference path."""

    layers = [max(1, round(tap * len(backbone.layers))) for tap in TAPS]
    prompters = {key: _Prompter(backbone, questions[key]) for key in {each.question_id for each in answers}}
    order = sorted(range(len(answers)), key=lambda i: answers[i].question_id)
    states = np.empty((len(answers), 2 * len(TAPS) * backbone.config.hidden_size), np.float16)
    shortened = np.zeros(len(answers), bool)

    def prepare(window: Sequence[int]) -> list[tuple[str, list[Segment]]]:
        prepared = []
        for i in window:
            request, shortened[i] = prompters[answers[i].question_id](answers[i].text)
            prepared.append((digest([backbone.fingerprint, DEPTH, TAPS, Pack.of(request).tokens]), request))
        if window[0] == order[0]:
            tokens = len(Pack.of(*dict(prepared).values()).tokens) * len(answers) / len(window)
            backbone.expect(tokens)
            if is_heard():
                announce(f"Reading {len(answers):,} answers", backbone, tokens)
        return prepared

    def read(requests: list[list[Segment]]) -> Iterator[list[bytes]]:
        if plain:
            passes: Iterator[list[torch.Tensor]] = ([backbone.read_plain(each, layers)] for each in requests)
        else:
            passes = backbone.read(requests, layers)
        for found in passes:
            together = torch.stack(found)
            if not together.isfinite().all():
                raise backbone.overflow()
            yield [each.tobytes() for each in together.clamp(-6e4, 6e4).half().cpu().numpy()]

    values = through_cache(order, prepare, read, progress, "answer", use_cache=not plain)
    for i, (_, value) in zip(order, values, strict=True):
        states[i] = np.frombuffer(value, np.float16)
    return states, shortened
