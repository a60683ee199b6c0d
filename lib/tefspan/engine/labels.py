"""A backbone on this machine as a backend: the probability that it gives each label as its next token."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from datetime import date
from functools import lru_cache
from itertools import combinations, product
from os.path import commonprefix

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tefspan.engine.backbone import Backbone, announce
from tefspan.engine.backend import TOO_LONG, Probabilities, Prompt
from tefspan.engine.cache import recall_or_compute, through_cache
from tefspan.engine.segments import Pack, Segment, Tokens, share_prefixes
from tefspan.errors import InputError
from tefspan.storage import digest

_SLOT = "\x00request\x00"
_OVERLAP = 20  # characters at the end of a shared opening, which are tokenised again with each text
_UNSURE = 3  # tokens at the start of that overlap, which may have begun inside a word


def render(backbone: Backbone, prompt: Prompt) -> str:
    """The exact text that the model reads."""
    return _as_turn(backbone, backbone.as_text(prompt.request)) + backbone.as_text(prompt.opening)


def _as_turn(backbone: Backbone, request: str) -> str:
    tokenizer = backbone.tokenizer
    if not tokenizer.chat_template:
        return f"{tokenizer.bos_token or ''}{request}\n"
    return tokenizer.apply_chat_template(
        [{"role": "user", "content": request}],
        tokenize=False,
        add_generation_prompt=True,
        enable_thinking=False,
        chat_template=_undated(tokenizer.get_chat_template()),
    )


@lru_cache
def _undated(template: str) -> str:
    """Some templates write today's date, which would change every prompt overnight. Fix it."""
    call = r"""strftime_now\(\s*(['"])(.*?)\1\s*\)"""
    return re.sub(call, lambda found: repr(date(2025, 1, 1).strftime(found[2])), template)


def tokenise(backbone: Backbone, prompts: Sequence[Prompt]) -> list[Tokens]:
    """`encode` of each prompt as `render` gives it. What they all share is rendered and tokenised once."""
    before, slot, after = _as_turn(backbone, _SLOT).partition(_SLOT)
    openings = {prompt.opening for prompt in prompts}
    are_stripped = all(prompt.request == prompt.request.strip() for prompt in prompts)  # as some templates do
    if not (slot and are_stripped and len(openings) == 1):
        return encode(backbone, [render(backbone, prompt) for prompt in prompts])
    texts = [before + backbone.as_text(prompt.request) for prompt in prompts]
    closing = after + backbone.as_text(openings.pop())
    # No token runs across the start of a control token, so a closing that opens with one stands alone.
    if not closing.startswith(tuple(backbone.tokenizer.all_special_tokens)):
        return _encode_alike(backbone, [text + closing for text in texts])
    [ending] = encode(backbone, [closing])
    return [tokens + ending for tokens in _encode_alike(backbone, texts)]


def _encode_alike(backbone: Backbone, texts: list[str]) -> list[Tokens]:
    """`encode`, for texts that open alike."""
    cut = len(commonprefix(texts)) - _OVERLAP
    if cut <= 0 or len(texts) == 1:
        return encode(backbone, texts)
    [whole] = encode(backbone, texts[:1])
    tails = encode(backbone, [text[cut:] for text in texts])
    opening = whole[: len(whole) - len(tails[0]) + _UNSURE]
    if opening + tails[0][_UNSURE:] != whole:
        return encode(backbone, texts)
    # The first text shows that the joint holds. It holds for any other with the same tokens around it.
    joint = tails[0][: _UNSURE + 2]
    found = []
    for text, tail in zip(texts, tails, strict=True):
        joins = tail[: len(joint)] == joint
        found.append(opening + tail[_UNSURE:] if joins else encode(backbone, [text])[0])
    return found


def encode(backbone: Backbone, texts: Sequence[str]) -> list[Tokens]:
    """Texts as they stand, with no token added."""
    if not backbone.tokenizer.is_fast:
        return [tuple(backbone.tokenizer.encode(text, add_special_tokens=False)) for text in texts]
    # Through transformers it would also find each token's place in the text, which takes a quarter longer.
    tokenizer = backbone.tokenizer.backend_tokenizer
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return [tuple(each.ids) for each in tokenizer.encode_batch_fast(list(texts), add_special_tokens=False)]


def spellings(backbone: Backbone, answer: str) -> list[int]:
    """Every single token that spells `answer`: with or without a leading space or, for a word, a capital."""
    forms = {answer} if len(answer) == 1 else {answer, answer.lower(), answer.capitalize()}
    tokenizer = backbone.tokenizer
    found = set()
    # SentencePiece puts a space before a text's first word, and Mistral's has no token for a space and a
    # digit. So a label is also tokenised as it stands in a reply: after an opening, here a line break.
    for opening, space, form in product(("", "\n"), ("", " "), forms):
        before = tokenizer.encode(opening, add_special_tokens=False)
        whole = tokenizer.encode(opening + space + form, add_special_tokens=False)
        if whole and whole[:-1] == before:
            found.add(whole[-1])
    return sorted(found - {tokenizer.unk_token_id})


def answer_tokens(backbone: Backbone, answers: Sequence[str]) -> list[list[int]]:
    """Each answer's spellings. Refuses an answer that is not one token, and two that share one."""
    tokens = [spellings(backbone, answer) for answer in answers]
    for answer, ids in zip(answers, tokens, strict=True):
        if not ids:
            raise InputError(f"The answer {answer!r} is not one token for {backbone.name}; use a letter.")
    for i, j in combinations(range(len(answers)), 2):
        if set(tokens[i]) & set(tokens[j]):
            raise InputError(
                f"The answers {answers[i]!r} and {answers[j]!r} are the same token; use letters."
            )
    return tokens


def next_token_logits(backbone: Backbone, states: Tensor, rows: Sequence[int] | slice) -> Tensor:
    """(prompts, hidden) -> (prompts, rows): logits from just those rows of the output matrix, in float32."""
    head, config = backbone.model.get_output_embeddings(), backbone.config
    logits = states @ head.weight[rows].float().T
    if head.bias is not None:
        logits = logits + head.bias[rows].float()
    # Granite divides its logits, Cohere multiplies them and Gemma caps them.
    logits = logits / getattr(config, "logits_scaling", 1) * (getattr(config, "logit_scale", None) or 1)
    cap = getattr(config, "final_logit_softcapping", None)
    return cap * torch.tanh(logits / cap) if cap else logits


def pool_spellings(logits: Tensor, tokens: Sequence[Sequence[int]]) -> Tensor:
    """(prompts, all spellings) -> (prompts, labels): sum each label's spellings, and renormalise."""
    parts = logits.split([len(ids) for ids in tokens], dim=1)
    return torch.stack([part.logsumexp(dim=1) for part in parts], dim=1).cpu().double().softmax(dim=1)


@torch.no_grad()
def label_probabilities(
    backbone: Backbone,
    prompts: Sequence[Prompt],
    answers: Sequence[str],
    plain: bool = False,
    cache: bool = True,
    progress: bool = False,
) -> NDArray[np.float64]:
    """(prompts, labels). A prompt that is too long for the model gets a row of NaN.

    `plain` takes the reference path, one prompt at a time, and never uses the cache.
    """
    tokens = answer_tokens(backbone, answers)
    rows = [token for ids in tokens for token in ids]

    def read_out(states: Sequence[Tensor]) -> list[list[float]]:
        logits = next_token_logits(backbone, torch.cat(list(states)), rows)
        probabilities = pool_spellings(logits, tokens)
        if not probabilities.isfinite().all():
            raise backbone.overflow()
        return probabilities.tolist()

    def judge(missing: list[Tokens]) -> Iterator[list[list[float]]]:
        if plain:
            return (read_out([backbone.read_plain([Segment(ids)])]) for ids in missing)
        return map(read_out, backbone.read([[leaf] for leaf in share_prefixes(missing)]))

    def prepare(window: Sequence[Prompt]) -> list[tuple[str | None, Tokens]]:
        encoded = tokenise(backbone, window)
        own_tokens = sum(map(len, encoded)) - len(encoded) * len(commonprefix(encoded))
        backbone.expect(own_tokens * len(prompts) / len(window))
        limit = backbone.max_length
        keys = _keys([backbone.fingerprint, tokens], encoded)
        return [(key if len(ids) <= limit else None, ids) for key, ids in zip(keys, encoded, strict=True)]

    # Sorted, so that prompts which open alike fall in one pack.
    order = sorted(range(len(prompts)), key=lambda i: prompts[i].request)
    judged = through_cache(
        [prompts[i] for i in order], prepare, judge, progress, "prompt", cache and not plain
    )
    unjudged = [np.nan] * len(answers)
    result = np.empty((len(prompts), len(answers)))
    result[order] = np.reshape([row or unjudged for _, row in judged], result.shape)
    return result


def _keys(context: list[object], encoded: Sequence[Tokens]) -> list[str]:
    """`digest([*context, ids])` for each, with the tokens that they all open with written out once."""
    shared = max(0, len(commonprefix(encoded)) - 1)
    opening = json.dumps([*context, [*encoded[0][:shared], 0]]).removesuffix("0]]")
    texts = (f"{opening}{str(list(ids[shared:]))[1:]}]" for ids in encoded)
    return [hashlib.sha256(text.encode()).hexdigest()[:24] for text in texts]


@torch.no_grad()
def label_mass(backbone: Backbone, prompts: Sequence[Prompt], answers: Sequence[str]) -> float:
    """The mean share of next-token probability that the labels hold.

    This needs the whole output matrix, so it is for a few prompts only.
    """
    leaves = share_prefixes(tokenise(backbone, prompts))
    states = torch.cat([state for part in backbone.read([[leaf] for leaf in leaves]) for state in part])
    size = backbone.model.get_output_embeddings().weight.shape[0]
    blocks = [next_token_logits(backbone, states, slice(i, i + 8192)) for i in range(0, size, 8192)]
    rows = [token for ids in answer_tokens(backbone, answers) for token in ids]
    return torch.cat(blocks, dim=1).softmax(dim=1)[:, rows].sum(dim=1).mean().item()


class Local(Backbone):
    """A backbone as a `Backend`."""

    def ask(self, prompts: Sequence[Prompt], answers: Sequence[str], progress: bool = False) -> Probabilities:
        p = label_probabilities(self, prompts, answers, progress=progress)
        return Probabilities(p, [TOO_LONG if is_missing else "" for is_missing in np.isnan(p[:, 0])])

    def generate(self, prompt: Prompt, max_tokens: int, seed: int | None = None) -> str:
        tokens = torch.tensor(tokenise(self, [prompt]), device=self.device)
        if tokens.shape[1] + max_tokens > self.max_length:
            raise InputError(f"A prompt of {tokens.shape[1]} tokens leaves {self.name} no room to reply.")
        if seed is not None:
            torch.manual_seed(seed)
        sampling = {"do_sample": False} if seed is None else {"do_sample": True, "temperature": 0.8}
        written = self.model.generate(
            tokens,
            attention_mask=torch.ones_like(tokens),
            max_new_tokens=max_tokens,
            pad_token_id=self.tokenizer.eos_token_id,
            **sampling,
        )
        self.tokens_read += written.shape[1]
        return self.tokenizer.decode(written[0, tokens.shape[1] :], skip_special_tokens=True)

    def label_mass(self, prompts: Sequence[Prompt], answers: Sequence[str]) -> float:
        key = digest(["label mass", self.fingerprint, answers, list(map(self.render, prompts))])
        known = recall_or_compute({key: prompts}, lambda _: [[[label_mass(self, prompts, answers)]]])
        return known[key][0]

    def can_answer(self, words: Sequence[str]) -> bool:
        try:
            answer_tokens(self, words)
        except InputError:
            return False
        return True

    def announce(self, job: str, sample: Sequence[Prompt], total: int) -> None:
        pack = Pack.of(share_prefixes(tokenise(self, sample)))
        announce(job, self, len(pack.tokens) * total / max(1, len(sample)))

    def render(self, prompt: Prompt) -> str:
        return render(self, prompt)
