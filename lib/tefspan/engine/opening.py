"""Open the backend that a job names. A server's job loads no PyTorch."""

from pathlib import Path

from tefspan.engine.backend import Backend
from tefspan.engine.server import Server
from tefspan.errors import InputError


def open_backend(
    model: str | Path | None,
    base_url: str | None = None,
    device: str | None = None,
    precision: str | None = None,
    load_in_4bit: bool = False,
) -> Backend:
    if not base_url:
        from tefspan.engine.loading import shared_backbone

        return shared_backbone(model or "", device, precision, load_in_4bit)
    if device or precision or load_in_4bit:
        raise InputError("A server chooses its own device and precision: leave those options out.")
    return Server(base_url, str(model or ""))
