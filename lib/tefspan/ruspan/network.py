"""The model: a backbone with LoRA adapters, and a head that turns its states into a logit for each level."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice

import numpy as np
import peft
import torch
from numpy.typing import NDArray
from scipy.special import softmax
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, nll_loss

from tefspan.engine.attention import to_device
from tefspan.engine.backbone import Backbone, announce
from tefspan.engine.backend import is_heard
from tefspan.engine.cache import through_cache
from tefspan.engine.kernels import freeze
from tefspan.engine.labels import answer_tokens, next_token_logits
from tefspan.engine.segments import Pack
from tefspan.errors import InputError, unknown
from tefspan.ruspan.layouts import Serialised, marks, serialiser
from tefspan.ruspan.questions import Answer, Question
from tefspan.ruspan.settings import METHODS, ZERO_SHOT, Settings
from tefspan.storage import digest

HEAD_DROPOUT = 0.1
ALIGNMENTS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "concat": lambda z, r: torch.cat([z, r], dim=-1),
    "diff": lambda z, r: z - r,
    "condiff": lambda z, r: torch.cat([z, r, z - r], dim=-1),
    "no_align": lambda z, r: r,
}
Levels = Sequence[tuple[str, ...]]  # of each answer
_SAMPLE = 256  # answers, from which a job's length is estimated


class Head(nn.Module):
    """Takes all the answers of a pass at once, in float32. Each kind of head has its own `score`."""

    def forward(self, states: Sequence[Tensor], levels: Levels) -> Tensor:
        """Each answer's (segments, hidden) -> (answers, levels), with minus infinity for a level it lacks."""
        joined = torch.cat(list(states))
        counts = np.array([[len(each)] for each in states])
        last = counts.cumsum()[:, None] - 1
        places = np.arange(max(map(len, levels)))
        spans = np.minimum(last + 1 - counts + places, last)
        z, r = (joined[to_device(rows, joined.device)] for rows in (last, spans))
        is_padding = places >= np.array([[len(keys)] for keys in levels])
        return self.score(z, r, levels).masked_fill(to_device(is_padding, joined.device), -torch.inf)

    def score(self, z: Tensor, r: Tensor, levels: Levels) -> Tensor:
        """z is each answer's last state, (answers, 1, hidden); r its spans', (answers, levels, hidden)."""
        raise NotImplementedError

    def loss(self, states: Sequence[Tensor], levels: Levels, targets: Tensor) -> Tensor:
        """The levels compete in a softmax. This is the right one's cross-entropy, summed over the answers."""
        return cross_entropy(self(states, levels), targets, reduction="sum")


class AlignedHead(Head):
    """RUSPAN's: one linear layer, shared by all levels, on an alignment of z and r_k."""

    def __init__(self, hidden: int, alignment: str) -> None:
        super().__init__()
        self.align = ALIGNMENTS[alignment]
        width = len(self.align(torch.zeros(hidden), torch.zeros(hidden)))
        self.dropout = nn.Dropout(HEAD_DROPOUT)
        self.linear = nn.Linear(width, 1)

    def score(self, z: Tensor, r: Tensor, levels: Levels) -> Tensor:
        aligned = self.align(z.expand_as(r), r)
        return self.linear(self.dropout(aligned)).squeeze(-1)


class FixedHead(Head):
    """An ordinary classifier's: an output for each level of `scale`, from z alone."""

    def __init__(self, hidden: int, scale: Sequence[str]) -> None:
        super().__init__()
        self.scale = list(scale)
        self.dropout = nn.Dropout(HEAD_DROPOUT)
        self.linear = nn.Linear(hidden, len(scale))

    def score(self, z: Tensor, r: Tensor, levels: Levels) -> Tensor:
        outputs = np.zeros(r.shape[:2], dtype=np.int64)
        for row, keys in zip(outputs, levels, strict=True):
            if new := set(keys) - set(self.scale):
                raise InputError(f"This scorer has a fixed head with no output for the level {min(new)!r}.")
            row[: len(keys)] = [self.scale.index(key) for key in keys]
        whole_scale = self.linear(self.dropout(z[:, 0]))
        return whole_scale.gather(1, to_device(outputs, z.device))


class BilinearHead(Head):
    """r_k' W z, where z is the state at the end of the answer."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(HEAD_DROPOUT)
        self.matrix = nn.Linear(hidden, hidden, bias=False)
        nn.init.zeros_(self.matrix.weight)

    def score(self, z: Tensor, r: Tensor, levels: Levels) -> Tensor:
        # A mean, so that a step moves the logits about as far as it moves a linear head's.
        return (self.matrix(self.dropout(z)) * self.dropout(r)).mean(dim=-1)


class VocabularyHead(Head):
    """The model's own logit for writing each level, pooled over the level's spellings."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self._backbone = backbone
        self._spellings = cache(lambda keys: answer_tokens(backbone, marks(keys)))

    def score(self, z: Tensor, r: Tensor, levels: Levels) -> Tensor:
        spellings = [self._spellings(keys) for keys in levels]
        tokens = sorted({token for answer in spellings for level in answer for token in level})
        is_other = np.ones((*r.shape[:2], len(tokens)), dtype=bool)
        for row, answer in zip(is_other, spellings, strict=True):
            row[: len(answer)] = [[token not in level for token in tokens] for level in answer]
        logits = next_token_logits(self._backbone, z, tokens)
        return logits.masked_fill(to_device(is_other, z.device), torch.finfo(z.dtype).min).logsumexp(dim=-1)

    def loss(self, states: Sequence[Tensor], levels: Levels, targets: Tensor) -> Tensor:
        """A language model's own loss: the levels compete with every other token too."""
        vocabulary = next_token_logits(self._backbone, torch.cat(list(states)), slice(None))
        log_p = self(states, levels) - vocabulary.logsumexp(dim=1, keepdim=True)
        return nll_loss(log_p, targets, reduction="sum")


def tokens_of(items: Sequence[Serialised]) -> int:
    """With what they share counted once."""
    return len(Pack.of(*(item.request for item in items)).tokens)


class Network:
    """Making one changes the backbone in place. `scale` lists the levels that a fixed head has outputs for."""

    methods = METHODS

    def __init__(
        self, backbone: Backbone, method: str, settings: Settings, scale: Sequence[str] = ()
    ) -> None:
        if method not in self.methods:
            raise unknown("method", method, self.methods)
        self.backbone = backbone
        self.method = method
        self.settings = settings
        self.scale = list(scale)
        if settings.layers:
            backbone.keep_layers(settings.layers)
        torch.manual_seed(settings.seed)
        lora = peft.LoraConfig(
            r=settings.lora_rank,
            lora_alpha=settings.lora_alpha,
            lora_dropout=settings.lora_dropout,
            target_modules="all-linear",
        )
        self._adapted = None if method == ZERO_SHOT else peft.get_peft_model(backbone.model, lora)
        self.head = self._make_head().to(backbone.device)
        self.weights: dict[str, Tensor] = {}
        for name, weight in backbone.model.named_parameters():
            if weight.requires_grad:
                self.weights[f"adapter.{name}"] = weight
        for name, weight in self.head.named_parameters():
            self.weights[f"head.{name}"] = weight
        self.set_training(False)

    def _make_head(self) -> Head:
        kind, hidden = self.methods[self.method].head, self.backbone.config.hidden_size
        if kind == "vocabulary":
            return VocabularyHead(self.backbone)
        if kind == "fixed":
            return FixedHead(hidden, self.scale)
        return BilinearHead(hidden) if kind == "bilinear" else AlignedHead(hidden, kind)

    def _serialiser(self, question: Question) -> Callable[[str], Serialised]:
        layout = self.methods[self.method].layout
        return serialiser(self.backbone, question, layout, self.settings.max_length)

    def set_training(self, training: bool) -> None:
        if training != self.head.training or training != self.backbone.model.training:
            self.backbone.model.train(training)
            self.head.train(training)

    def serialise(self, answers: Sequence[Answer], questions: Mapping[str, Question]) -> list[Serialised]:
        asked = {answer.question_id for answer in answers}
        serialisers = {key: self._serialiser(questions[key]) for key in asked}
        items = []
        for answer in answers:
            item = serialisers[answer.question_id](answer.text)
            target = None if answer.level is None else item.levels.index(answer.level)
            items.append(replace(item, target=target))
        return items

    def logits(self, items: Sequence[Serialised]) -> Iterator[Tensor]:
        """Pass by pass, (answers, levels)."""
        for states, read in self._passes(items):
            yield self.head(states, [item.levels for item in read])

    def losses(self, items: Sequence[Serialised]) -> Iterator[Tensor]:
        """Pass by pass, the loss summed over its answers."""
        device = self.backbone.device
        for states, read in self._passes(items):
            targets = to_device(np.array([item.target for item in read]), device)
            with torch.autocast(device.type, enabled=False):
                loss = self.head.loss(states, [item.levels for item in read], targets)
            yield loss

    def _passes(self, items: Sequence[Serialised]) -> Iterator[tuple[list[Tensor], list[Serialised]]]:
        waiting = iter(items)
        for states in self.backbone.read([item.request for item in items]):
            yield states, list(islice(waiting, len(states)))

    @torch.no_grad()
    def probabilities(
        self,
        answers: Sequence[Answer],
        questions: Mapping[str, Question],
        progress: bool = False,
        cache_as: str = "",
    ) -> list[tuple[NDArray[np.float64], bool]]:
        """For each answer, its levels' probabilities and whether it was shortened. A repeat is read once.

        With `cache_as`, a name for these very weights, the logits are stored, so that a stopped job resumes.
        """

        def prepare(window: Sequence[tuple[str, str]]) -> list[tuple[str, Serialised]]:
            items = self.serialise([Answer(*pair) for pair in window], questions)
            if cache_as and window[0] == distinct[0]:
                self._announce(items[:_SAMPLE], len(distinct))
            return [(digest([cache_as, item.levels, Pack.of(item.request).tokens]), item) for item in items]

        self.set_training(False)
        distinct = sorted({(answer.question_id, answer.text) for answer in answers})
        found = through_cache(distinct, prepare, self._finite_logits, progress, "answer", bool(cache_as))
        scored = {}
        for pair, (item, logits) in zip(distinct, found, strict=True):
            scored[pair] = softmax(logits), item.shortened
        return [scored[answer.question_id, answer.text] for answer in answers]

    def _announce(self, sample: Sequence[Serialised], total: int) -> None:
        tokens = tokens_of(sample) * total / len(sample)
        if is_heard():
            announce(f"Scoring {total:,} different answers", self.backbone, tokens)
        self.backbone.expect(tokens)

    def _finite_logits(self, items: Sequence[Serialised]) -> Iterator[list[list[float]]]:
        waiting = iter(items)
        for logits in self.logits(items):
            rows = [row[: len(next(waiting).levels)] for row in logits.tolist()]
            if not np.isfinite(np.concatenate(rows)).all():
                raise self.backbone.overflow()
            yield rows

    def snapshot(self) -> dict[str, Tensor]:
        return {name: weight.detach().to("cpu", copy=True) for name, weight in self.weights.items()}

    @torch.no_grad()
    def restore(self, weights: Mapping[str, Tensor]) -> None:
        shapes = [{name: weight.shape for name, weight in each.items()} for each in (weights, self.weights)]
        if shapes[0] != shapes[1]:
            raise InputError(f"The stored weights do not fit the backbone {self.backbone.name}.")
        for name, weight in weights.items():
            self.weights[name].copy_(weight)

    def merge(self, prepare: bool = True) -> None:
        """Fold the adapters into the backbone, which ends training. In 4 bits they would round away."""
        if self.backbone.in_4bit:
            return
        if self._adapted is not None:
            self._adapted.merge_and_unload()
        if prepare:  # otherwise its linear layers stay ordinary ones
            freeze(self.backbone.model)
