"""Models on disk: safetensors, with the configuration and a format version in the header. Nothing is unpickled."""

from __future__ import annotations

import copy
import hashlib
import json
import os
from dataclasses import asdict
from functools import cache
from pathlib import Path

import safetensors
import safetensors.torch
import torch

from diffvec.atomic import replacing
from diffvec.errors import DiffvecError, ModelFileError
from diffvec.model.network import Config, Network

FORMAT_VERSION = 1
BUNDLED = Path(__file__).with_name("base.safetensors")
MOST_LAYERS = 64


class Model:
    """A trained network. Get one from `diffvec.load_model()` or `finetune()`, and pass it as `model=`.

    Attributes:
        name: What the model is called.
        label: The name and a short hash of the weights, as it appears in `recovery_model`.
        report: How it was trained, and what it scored on the tracks set aside.
    """

    def __init__(self, network: Network, name: str, report: dict[str, float] | None = None) -> None:
        self.network = network.cpu().eval().requires_grad_(False)
        self.name, self.report = name, report or {}
        self._digest = hashlib.sha256(b"".join(t.numpy().tobytes() for t in self._tensors().values())).hexdigest()
        self.label = f"{name}@{self._digest[:8]}"

    def __repr__(self) -> str:
        return f"<diffvec.Model {self.label}>"

    def _tensors(self) -> dict[str, torch.Tensor]:
        return dict(sorted(self.network.state_dict().items()))

    def on(self, device: torch.device) -> Network:
        return self.network if device.type == "cpu" else copy.deepcopy(self.network).to(device)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as a safetensors file. A failed write leaves an earlier file intact."""
        header = {"version": FORMAT_VERSION, "name": self.name, "config": asdict(self.network.config)}
        header |= {"report": self.report, "sha256": self._digest}
        with replacing(Path(path)) as draft:
            draft.write_bytes(safetensors.torch.save(self._tensors(), {"diffvec": json.dumps(header)}))


def load_model(path: str | os.PathLike[str] | None = None) -> Model:
    """Read a model that `Model.save()` wrote, or the bundled one if no path is given."""
    if path is None:
        return _bundled()
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = json.loads(file.metadata()["diffvec"])
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        if header["version"] > FORMAT_VERSION:
            raise ModelFileError(
                f"{path} is in model format {header['version']}, and this release reads up to {FORMAT_VERSION}. "
                "Upgrade diffvec."
            )
        with torch.device("meta"):
            network = Network(Config(**header["config"] | {"layers": min(header["config"]["layers"], MOST_LAYERS)}))
        network.load_state_dict(tensors, assign=True)
        model = Model(network, header["name"], header["report"])
        intact = model._digest == header["sha256"]
    except ModelFileError:
        raise
    except FileNotFoundError:
        raise ModelFileError(f"There is no model file at {path}. Check the path.") from None
    except (safetensors.SafetensorError, OSError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise ModelFileError(
            f"{path} is damaged or is not a diffvec model. Save it again with model.save()."
        ) from error
    if not intact:
        raise ModelFileError(f"{path} is damaged: its weights do not match their checksum. Save or copy it again.")
    return model


def as_model(model: Model | str | os.PathLike[str] | None) -> Model:
    if not (model is None or isinstance(model, Model | str | os.PathLike)):
        raise DiffvecError(f"model= cannot use a {type(model).__name__}. Pass a path, or what load_model() returns.")
    return model if isinstance(model, Model) else load_model(model)


@cache
def _bundled() -> Model:
    return load_model(BUNDLED)
