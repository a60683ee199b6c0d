"""Time and memory of the commands on large files, with the model's passes stubbed out.

Run it as `python tests/benchmark_scale.py measure|score ROWS [FLAG...]`. The time is the processor's.
"""

import resource
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import torch
from tefspan.book.data.posts import SAMPLE
from tefspan.cli import main
from tefspan.engine.backbone import FINAL, Backbone
from tefspan.engine.loading import load_backbone
from tefspan.learn.embeddings import Encoder
from tefspan.posts.codebook import built_in

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def stub(self, requests, layers=(FINAL,)):
    for start in range(0, len(requests), 16):
        yield [
            torch.randn(len(request), len(layers) * self.config.hidden_size) / 20
            for request in requests[start : start + 16]
        ]


def encoder_stub(self, texts):
    return torch.randn(len(texts), self.model.config.hidden_size).div(20).half().numpy()


def run(job, rows, folder, flags):
    table = pd.read_csv(SAMPLE / ("posts.csv" if job == "measure" else "answers.csv"))
    table = table.query("codebook == 'film'").drop(columns="label") if job == "measure" else table
    table = table.sample(rows, replace=True, random_state=0).assign(id=range(rows))
    name = "text" if job == "measure" else "answer"  # every sentence differs, so the cache saves nothing
    table[name] = [text.replace(". ", f" {i}. ") + f" {i}" for i, text in enumerate(table[name])]
    table.to_csv(folder / "in.csv", index=False)
    given = ["--codebook", built_in("film")] if job == "measure" else ["--rubrics", SAMPLE / "rubrics.yaml"]
    files = [folder / "in.csv", "--out", folder / "out.csv", "--report", folder / "report.html"]
    load_backbone(MODEL)  # so that imports are not timed
    with (
        patch.object(Backbone, "read", stub),
        patch.object(Encoder, "_read", encoder_stub),
        patch.dict("os.environ", TEFSPAN_CACHE=str(folder)),
    ):
        started = time.process_time()
        status = main([job, *map(str, files + given), "--model", MODEL, *flags])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{job}, {rows:,} rows: {time.process_time() - started:.0f} s, peak {peak:.2f} GB, status {status}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        run(sys.argv[1], int(sys.argv[2]), Path(scratch), sys.argv[3:])
