"""A model behind an OpenAI-compatible server, as a backend."""

import math
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tefspan.engine.backend import LOG, TOO_LONG, Probabilities, Prompt
from tefspan.engine.cache import through_cache
from tefspan.engine.connection import AT_ONCE, Connection, Refused
from tefspan.errors import InputError
from tefspan.storage import digest

BOUNDED = "a label was missing from the server's list, so its probability is an upper bound"
UNLISTED = "no label was in the server's list, for some or all sentences"
REFUSED = "the server refused some or all of it"
FILTERED = "the server's content filter refused some or all sentences"

# Each server has its own words for these. All are sent, and one that a server refuses by name is dropped.
_DIALECTS: dict[str, Any] = {
    "max_completion_tokens": 1,
    "max_tokens": 1,
    "reasoning_effort": "none",
    "chat_template_kwargs": {"enable_thinking": False},
    "thinking": {"type": "disabled"},
    "continue_final_message": True,
    "add_generation_prompt": False,
}
_OPENING = ("continue_final_message", "add_generation_prompt")
_TRIVIAL = Prompt("Say A.", "Answer:")
_TOP = 20  # log-probabilities asked for
_FEW_TOKENS = 16  # for a model that cannot finish in one
# A server's control tokens are unknown here, so anything of their usual shapes is broken.
_CONTROL = re.compile(r"<(?=[|｜]|/?[\w▁]{1,30}>)|\[(?=/?[A-Z_]{3,30}\])")

_SENTINEL = -9000  # servers write "impossible" as -9999, -3.4e38 or null
_RESOLUTION = 1e-7  # float32 cannot tell a probability this close to 1 from 1

# What refusals say.
_IS_FILTERED = re.compile(r"content[ _]filter|content exists risk|content management policy", re.IGNORECASE)
_IS_TOO_LONG = re.compile(r"context[ _](length|size|window)|too long|model length", re.IGNORECASE)
_NEEDS_TOKENS = re.compile(r"could not finish the message|max_\w*tokens.*below minimum", re.IGNORECASE)
_TOP_LIMIT = re.compile(r"logprobs.*?(?:less than or equal to|max allowed:|\[0,) *(\d+)", re.DOTALL)
_TAKES_NO_OPENING = re.compile(r"last message|when using beta|" + "|".join(_OPENING))


class Server:
    """`base_url` is the address up to `/chat/completions`. The key is read from the environment."""

    def __init__(self, base_url: str, model: str = "") -> None:
        self._connection = Connection(base_url)
        self._url = self._connection.url
        self._model = model or self._only_model()
        self._dialect = dict(_DIALECTS)
        self._marks_prefix = True
        self._top_count = _TOP
        self._reply_tokens = 1
        self.tokens_read = 0
        served = str(self._negotiate().get("model", ""))
        self._weights = {"name": self._model, "revision": served, "precision": "served"}
        self.identity = self._weights if self._opens else self._weights | {"opening": "dropped"}

    def ask(self, prompts: Sequence[Prompt], answers: Sequence[str], progress: bool = False) -> Probabilities:
        shares, flags = self._shares(prompts, answers, progress)
        return Probabilities(shares / shares.sum(axis=1, keepdims=True), flags)

    def label_mass(self, prompts: Sequence[Prompt], answers: Sequence[str]) -> float:
        shares, _ = self._shares(prompts, answers)
        if np.isnan(shares).all():
            raise InputError(
                f"{self._url} gives no usable probability for {', '.join(answers)}. The model may be thinking "
                "before it answers, or the server may send placeholders for its log-probabilities."
            )
        return float(np.nansum(shares, axis=1).mean())

    def generate(self, prompt: Prompt, max_tokens: int, seed: int | None = None) -> str:
        options = {"temperature": 0} if seed is None else {"temperature": 0.8, "seed": seed}
        try:
            reply = self._complete(prompt, max_tokens, options)
        except Refused as refusal:
            if not _IS_FILTERED.search(refusal.reason):
                raise
            return ""
        return str(dig(reply, "choices", 0, "message", "content") or "").removeprefix(prompt.opening)

    def can_answer(self, words: Sequence[str]) -> bool:
        return False  # its tokeniser is out of sight, and a letter is one token in all of them

    def announce(self, job: str, sample: Sequence[Prompt], total: int) -> None:
        LOG.info(f"{job} with {self.identity['name']}: at most {total:,} requests.")

    def render(self, prompt: Prompt) -> str:
        return "\n".join(f"{turn['role']}: {turn['content']}" for turn in self._body(prompt)["messages"])

    def _shares(
        self, prompts: Sequence[Prompt], answers: Sequence[str], progress: bool = False
    ) -> tuple[NDArray[np.float64], list[str]]:
        """(prompts, answers), not renormalised; and each prompt's flag."""

        def prepare(window: Sequence[Prompt]) -> list[tuple[str | None, Prompt]]:
            return [(digest([self._url, self._weights, answers, self._body(each)]), each) for each in window]

        # In order, so that a server's prefix cache meets alike prompts together.
        distinct = sorted(set(prompts), key=lambda prompt: prompt.request)
        judged = dict(through_cache(distinct, prepare, partial(self._judge, answers), progress, "prompt"))
        shares = np.full((len(prompts), len(answers)), np.nan)
        flags = []
        for row, prompt in enumerate(prompts):
            judgment = judged[prompt]
            if isinstance(judgment, str):
                flags.append(judgment)
            else:
                shares[row] = judgment[:-1]
                flags.append(BOUNDED if judgment[-1] else "")
        return shares, flags

    def _judge(self, answers: Sequence[str], prompts: Sequence[Prompt]) -> Iterator[list[list[float] | str]]:
        """For each prompt, what `read_top` makes of its reply; or the reason why it has none."""
        faults: list[Exception] = []

        def ask_unless_failed(prompt: Prompt) -> dict[str, Any] | str:
            if faults:
                raise faults[0]
            try:
                return self._reply_or_flag(prompt)
            except Exception as fault:
                faults.append(fault)
                raise

        pool = ThreadPoolExecutor(AT_ONCE)
        try:
            for reply in pool.map(ask_unless_failed, prompts):
                self.tokens_read += dig(reply, "usage", "prompt_tokens") or 0
                yield [reply if isinstance(reply, str) else read_top(top_of(reply), answers) or UNLISTED]
        finally:
            pool.shutdown(cancel_futures=True)

    def _reply_or_flag(self, prompt: Prompt) -> dict[str, Any] | str:
        """The reply; or, for a fault that lies in this one prompt, the flag for its row."""
        try:
            reply = self._first_token(prompt)
        except Refused as refusal:
            if _IS_FILTERED.search(refusal.reason):
                return FILTERED
            if _IS_TOO_LONG.search(refusal.reason):
                return TOO_LONG
            self._first_token(
                _TRIVIAL
            )  # if this is refused too, the fault is the server's, and stops the job
            return f"{REFUSED}: {refusal.reason[:200]}"
        if dig(reply, "choices", 0, "finish_reason") == "content_filter":
            return FILTERED
        return TOO_LONG if was_cut(prompt, reply) else reply

    def _first_token(self, prompt: Prompt) -> dict[str, Any]:
        """Ask for one token. Where a model cannot finish in one, allow a few from then on."""
        options = {"temperature": 1, "logprobs": True, "top_logprobs": self._top_count}
        if self._reply_tokens == 1:
            try:
                reply = self._complete(prompt, 1, options)
                if top_of(reply) or dig(reply, "choices", 0, "finish_reason") != "length":
                    return reply
            except Refused as refusal:
                if not _NEEDS_TOKENS.search(refusal.reason):
                    raise
            self._reply_tokens = _FEW_TOKENS
        return self._complete(prompt, _FEW_TOKENS, options)

    def _complete(self, prompt: Prompt, max_tokens: int, options: Mapping[str, Any]) -> dict[str, Any]:
        body = self._body(prompt, max_tokens) | dict(options)
        last_message = body["messages"][-1]
        if self._marks_prefix and last_message["role"] == "assistant":
            last_message["prefix"] = True  # DeepSeek's way to continue an opening
        return self._connection.call("chat/completions", body)

    @property
    def _opens(self) -> bool:
        """Whether the server lets a reply be opened for the model."""
        return _OPENING[0] in self._dialect

    def _body(self, prompt: Prompt, max_tokens: int = 1) -> dict[str, Any]:
        opened = bool(prompt.opening) and self._opens
        messages = [{"role": "user", "content": _as_text(prompt.request)}]
        if opened:
            messages.append({"role": "assistant", "content": _as_text(prompt.opening)})
        body: dict[str, Any] = {"model": self._model, "messages": messages}
        for name, value in self._dialect.items():
            if name.startswith("max_"):
                body[name] = max_tokens
            elif opened or name not in _OPENING:
                body[name] = value
        return body

    def _negotiate(self) -> dict[str, Any]:
        """Put a trivial prompt until the server accepts its form, and return the reply."""
        reply = None
        while reply is None:
            try:
                reply = self._first_token(_TRIVIAL)
            except Refused as refusal:
                if not self._give_way(refusal.reason):
                    raise
        if not top_of(reply):
            raise InputError(f"{self._url} returns no log-probabilities for {self._model}; they are needed.")
        return reply

    def _give_way(self, reason: str) -> bool:
        """Leave out what a refusal objects to. False if it names nothing that we can do without."""
        limit = _TOP_LIMIT.search(reason)
        if limit and 0 < int(limit[1]) < self._top_count:
            self._top_count = int(limit[1])
            return True
        if self._opens and _TAKES_NO_OPENING.search(reason):
            if "beta" in reason:
                advice = "End the base URL in /beta for that."
                warnings.warn(f"{self._url} will not continue a reply that we open. {advice}", stacklevel=2)
            for name in _OPENING:
                del self._dialect[name]
            return True
        if self._marks_prefix and re.search(r"\bprefix\b", reason):
            self._marks_prefix = False
            return True
        # The first that is named: "max_tokens is not supported, use max_completion_tokens".
        for word in re.findall(r"\w+", reason):
            if word in self._dialect:
                del self._dialect[word]
                return True
        return False

    def _only_model(self) -> str:
        names = [str(dig(entry, "id")) for entry in self._connection.call("models").get("data") or []]
        if len(names) != 1:
            raise InputError(f"Name the model to use. {self._url} has: {', '.join(names[:12]) or 'none'}.")
        return names[0]


def _as_text(text: str) -> str:
    return _CONTROL.sub("\\g<0>\u200b", text)


def top_of(reply: Any) -> list[dict[str, Any]]:
    """The candidates for the reply's first token."""
    top = dig(reply, "choices", 0, "logprobs", "content", 0, "top_logprobs")
    return [entry for entry in top if isinstance(entry, dict)] if isinstance(top, list) else []


def read_top(top: Sequence[Mapping[str, Any]], answers: Sequence[str]) -> list[float] | None:
    """Each answer's probability, summed over its spellings, then 1 if one is only a bound. None if unusable.

    An answer that the list lacks is no likelier than the least likely token in it, or than what it leaves over.
    """
    listed = []
    shares = dict.fromkeys(answers, 0.0)
    words = {answer.casefold(): answer for answer in answers if len(answer) > 1}  # a letter keeps its case
    for entry in top:
        logprob = entry.get("logprob")
        if not isinstance(logprob, int | float) or not logprob > _SENTINEL:
            continue
        probability = math.exp(max(min(logprob, 0), -700))
        listed.append(probability)
        token = str(entry.get("token")).strip()
        token = words.get(token.casefold(), token)
        if token in shares:
            shares[token] += probability
    # A 0 among placeholders is the mark of greedy decoding, and says nothing of how sure the model was.
    is_greedy = listed == [1.0] and len(top) > 1
    if is_greedy or not any(shares.values()):
        return None
    left_over = max(1 - sum(listed), _RESOLUTION)
    bound = min(*listed, left_over)
    is_bounded = not all(shares.values())
    return [shares[answer] or bound for answer in answers] + [float(is_bounded)]


def was_cut(prompt: Prompt, reply: Mapping[str, Any]) -> bool:
    """Whether the server counted too few tokens to have read the request.

    Ollama drops the messages that do not fit its context, with no error. A word, or twelve letters of a long
    one, takes at least about a token, so half that count leaves a wide margin.
    """
    counted = dig(reply, "usage", "prompt_tokens")
    words = len(re.findall(r"\w{1,12}", prompt.request))
    return bool(counted) and counted < words / 2


def dig(value: Any, *path: str | int) -> Any:
    try:
        for step in path:
            value = value[step]
    except (KeyError, IndexError, TypeError):
        return None
    return value
