"""The papers' scorers: a backbone with trained adapters and a head."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from safetensors.torch import load, save

from tefspan.answers import stored
from tefspan.answers.frozen import has_int8
from tefspan.answers.levels import scale_of
from tefspan.answers.old_scorers import OldNetwork, is_old
from tefspan.engine.backbone import Backbone
from tefspan.engine.backend import Hardware
from tefspan.engine.loading import choose_device, load_backbone, model_to_train, round_to_int8
from tefspan.errors import InputError
from tefspan.ruspan.network import Network
from tefspan.ruspan.questions import Answer, Question
from tefspan.ruspan.settings import ZERO_SHOT, Settings, papers_settings
from tefspan.ruspan.training import fit, processes
from tefspan.statistics import tempered
from tefspan.storage import checksum, digest


class AdapterScorer:
    """Making one folds the adapters into the backbone, which ends the network's training."""

    def __init__(self, network: Network, description: stored.Description, to_int8: bool = False) -> None:
        backbone = network.backbone
        self.description = replace(
            description.using(backbone), scale=network.scale, settings=asdict(network.settings)
        )
        self.network = network
        self._weights = network.snapshot()
        self._checksum = checksum(self.serialised())
        network.merge(prepare=not to_int8)
        if to_int8 and not round_to_int8(backbone):
            raise InputError(
                f"This scorer's {backbone.name} strays too far in int8. Choose another precision."
            )

    def judge(
        self, answers: Sequence[Answer], questions: Mapping[str, Question], progress: bool
    ) -> list[stored.Judged]:
        network = self.network
        name = digest([network.backbone.fingerprint, network.method, network.settings, self._checksum])
        temperature = self.description.training.get("temperature", 1)
        judged = network.probabilities(answers, questions, progress, name)
        return [(tempered(p, temperature), shortened) for p, shortened in judged]

    def serialised(self) -> bytes:
        return save(self._weights)


def _load(hardware: Hardware, revision: str | None = None, frozen: bool = False) -> Backbone:
    model = hardware.model or model_to_train(hardware.device)
    return load_backbone(
        model, hardware.device, hardware.precision, hardware.load_in_4bit, revision, frozen=frozen
    )


def untrained(hardware: Hardware) -> stored.Marker:
    network = Network(_load(hardware, frozen=True), ZERO_SHOT, Settings())
    return AdapterScorer(network, stored.Description(ZERO_SHOT))


def restore(
    folder: str | Path, description: stored.Description, weights: bytes, hardware: Hardware
) -> stored.Marker:
    with stored.reading(folder):
        tensors = load(weights)
        settings = Settings(**description.settings)
        if not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise ValueError("some of its weights are not numbers")
    to_int8 = hardware.precision == "int8"
    if to_int8:  # it is rounded once the adapters are folded in
        hardware = replace(hardware, precision="float32")
        is_format_1 = not description.checksum
        if is_format_1 or not has_int8(hardware):
            needs = "an x86 CPU, and a scorer of format 2 or later without 4-bit"
            warnings.warn(f"Using float32: int8 needs {needs}.", stacklevel=2)
            to_int8 = False
    backbone = _load(hardware, description.revision)
    kind = OldNetwork if is_old(tensors) else Network
    network = kind(backbone, description.method, settings, description.scale)
    network.restore(tensors)
    return AdapterScorer(network, description, to_int8)


def train_network(
    training: Sequence[Answer],
    development: Sequence[Answer],
    questions: Mapping[str, Question],
    method: str,
    settings: Mapping[str, Any],
    hardware: Hardware,
    progress: bool = False,
    keep_checkpoint: bool = False,
    revision: str | None = None,
) -> tuple[Network, dict[str, Any]]:
    """The trained network, and a summary of the run. `settings` are those that differ from the paper's.

    `development` chooses the epoch and the temperature.
    """
    processes(choose_device(hardware.device))  # which gives each process its own card
    backbone = _load(hardware, revision)
    chosen = papers_settings(method, backbone.model.num_parameters()).changed(**settings)
    network = Network(backbone, method, chosen, scale_of([*training, *development], questions))
    if method == ZERO_SHOT:
        return network, {}
    return network, fit(network, training, development, questions, progress, keep_checkpoint)
