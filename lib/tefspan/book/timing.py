"""Time contenders against each other, and against what the hardware allows."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from statistics import median
from typing import Any

import pandas as pd
import psutil
import torch

from tefspan.engine.kernels import PreparedLinear, can_prepare
from tefspan.statistics import Estimate


@contextmanager
def watching() -> Iterator[dict[str, float]]:
    """Yield a mapping that, after the block, holds its `seconds`, and its `peak_mb` and `extra_mb` of memory.

    Memory is the GPU's if this process uses one, and otherwise its resident memory, sampled every 20 ms.
    """
    on_gpu = torch.cuda.is_initialized()
    process = psutil.Process()
    stop = threading.Event()
    samples = [torch.cuda.memory_allocated() if on_gpu else process.memory_info().rss]

    def sample() -> None:
        while not on_gpu and not stop.wait(0.02):
            samples.append(process.memory_info().rss)

    if on_gpu:
        torch.cuda.synchronize()
        torch.cuda.reset_peak_memory_stats()
    measured: dict[str, float] = {}
    sampler = threading.Thread(target=sample)
    started = time.perf_counter()
    sampler.start()
    try:
        yield measured
        if on_gpu:
            torch.cuda.synchronize()
            samples.append(torch.cuda.max_memory_allocated())
        measured["seconds"] = time.perf_counter() - started
    finally:
        stop.set()
        sampler.join()
    measured.update(peak_mb=max(samples) / 2**20, extra_mb=(max(samples) - samples[0]) / 2**20)


def race(contenders: Mapping[str, Callable[[], Mapping[str, Any]]], rounds: int) -> list[dict[str, Any]]:
    """Run every contender once in each round, in alternating order, so that a slow spell hits them alike."""
    laps = []
    for number in range(rounds):
        names = reversed(list(contenders)) if number % 2 else list(contenders)
        for name in names:
            with watching() as measured:
                result = contenders[name]()
            laps.append({"contender": name, "round": number, **measured, **result})
    return laps


def standings(laps: Sequence[Mapping[str, Any]], items: int, price_per_hour: float) -> pd.DataFrame:
    """A row for each contender: its time with the range over rounds, tokens, memory and cost."""
    rows = {}
    for name, own in pd.DataFrame(laps).groupby("contender", sort=False):
        seconds = own.seconds
        hours_for_a_million = seconds.median() / items * 1e6 / 3600
        rows[name] = {
            "seconds (range)": str(Estimate(seconds.median(), seconds.min(), seconds.max())),
            "tokens": f"{own.tokens.median():,.0f}",
            "peak MB": f"{own.weights_mb.max() + own.extra_mb.max():,.0f}",
            "cost of a million": f"{hours_for_a_million * price_per_hour:,.2f}",
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def weight_shapes(model: Any) -> list[tuple[int, ...]]:
    """The matrices that each token is multiplied by, in a model that is not frozen or quantised."""
    return [tuple(m.weight.shape) for m in model.base_model.modules() if isinstance(m, torch.nn.Linear)]


def multiply_rate(shape: Sequence[int], dtype: torch.dtype, device: torch.device) -> float:
    """Operations a second in the best case: one large, warm product, by the fastest kernel that we have."""
    rows = 512 if device.type == "cpu" else 8192
    states = torch.randn(rows, shape[1], dtype=dtype, device=device)
    weight = torch.randn(*shape, dtype=dtype, device=device)
    kernels = [lambda: torch.nn.functional.linear(states, weight)]
    if can_prepare(device, dtype):
        linear = torch.nn.Linear(shape[1], shape[0], bias=False, dtype=dtype)
        prepared = PreparedLinear(linear)
        kernels.append(lambda: prepared(states))

    def seconds(kernel: Callable[[], torch.Tensor]) -> float:
        started = time.perf_counter()
        for _ in range(10):
            product = kernel()
        product[0, 0].item()  # reading a value waits for a GPU
        return (time.perf_counter() - started) / 10

    best = min(median(seconds(kernel) for _ in range(9)) for kernel in kernels)
    return 2 * rows * shape[0] * shape[1] / best
