"""Count what a training step asks of PyTorch, and time it: python tests/benchmark_step.py --help

A card waits on Python for each operation, and Python waits on the card for each value that it reads.
"""

import argparse
import time
from collections import Counter

from tefspan.answers.levels import scale_of
from tefspan.book.data.answers import as_answers, load_set
from tefspan.engine.loading import load_backbone
from tefspan.ruspan.network import Network
from tefspan.ruspan.settings import Settings
from tefspan.ruspan.training import Stepper, plan_steps
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode


class Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        self.counts[operation.overloadpacket.__name__] += 1
        return operation(*args, **(kwargs or {}))


class Waits(TorchFunctionMode):
    """Calls from Python that bring a tensor's values to the host."""

    count = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        self.count += function.__name__ in ("item", "tolist", "numpy", "nonzero", "__bool__", "__float__")
        return function(*args, **(kwargs or {}))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--dataset", default="beetle")
    parser.add_argument("--method", default="rim_reindexed")
    parser.add_argument("--precision", default="bfloat16")
    parser.add_argument("--lora-dropout", type=float, default=0.1)
    parser.add_argument("--pack-size", type=int, default=0, help="by default the device's own")
    parser.add_argument("--steps", type=int, default=3, help="to time")
    given = parser.parse_args()

    table, questions = load_set(given.dataset)
    answers = as_answers(table[table.split == "train"])
    backbone = load_backbone(given.model, precision=given.precision, frozen=False)
    backbone.pack_size = given.pack_size or backbone.pack_size
    settings = Settings(lora_dropout=given.lora_dropout)
    network = Network(backbone, given.method, settings, scale_of(answers, questions))
    plan = plan_steps(answers, settings, epoch=0)[: 2 + given.steps]
    steps = [network.serialise([answers[i] for i in step], questions) for step in plan]
    stepper = Stepper(network, 1000)

    stepper.step(steps[0])
    with Operations() as operations, Waits() as waits:
        stepper.step(steps[1])
    print(
        f"{operations.counts.total():,} operations and {waits.count} waits:",
        operations.counts.most_common(25),
    )
    started, read = time.perf_counter(), backbone.tokens_read
    for step in steps[2:]:
        stepper.step(step)
    if given.steps:
        seconds, tokens = time.perf_counter() - started, backbone.tokens_read - read
        print(f"{seconds / given.steps:.2f} s a step, {tokens / seconds:,.0f} tokens a second")


if __name__ == "__main__":
    main()
