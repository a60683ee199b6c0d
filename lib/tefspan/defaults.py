"""What a job decides for itself, and what it notes so that its result can be cited."""

from dataclasses import dataclass
from datetime import date
from functools import cache
from importlib.metadata import version

_PACKAGES = ("tefspan", "torch", "transformers", "sentencex", "scikit-learn")
_version_of = cache(version)  # looking one up searches every installed package


@dataclass(frozen=True)
class Hardware:
    """A model, and how to run it. None leaves the choice to the job."""

    model: str | None = None
    device: str | None = None
    precision: str | None = None
    load_in_4bit: bool = False


def provenance() -> dict[str, object]:
    return {"versions": {name: _version_of(name) for name in _PACKAGES}, "date": date.today().isoformat()}
