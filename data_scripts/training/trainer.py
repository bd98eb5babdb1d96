"""One update of a model, and the state from which a run resumes."""

import argparse
import copy
from pathlib import Path

import numpy as np
import torch
from pytorch_optimizer import SOAP
from torch import Tensor

from ssmlib.enhancers.learned import weights
from training import pools
from training.batches import Chunk, Frames, Streams
from training.losses import Loss, unheard_terms
from training.model import Model, local_power
from training.scenes import scene

TERMS = {
    "spectrum": 60.0,
    "SNR": 0.06,
    "disturbance": 0.6,
    "envelopes": 16.0,
    "high band": 15.0,
    "variances": 0.2,
}
AVERAGED_STEPS = 300  # the weights that are kept are a running mean of about this many updates
_STATEFUL = ("model", "average", "optimiser")


class Trainer:
    """A model, and all that one update of it needs."""

    def __init__(self, args: argparse.Namespace) -> None:
        torch.manual_seed(args.seed)
        self.args, self.device = args, torch.device(args.device)
        self.frames = Frames(args.hop_ms, self.device)
        self.model = Model(args.blocks, ahead=args.ahead, mask=args.mask, smooth=args.smooth).to(self.device)
        self.progress = {"steps": 0, "core_s": 0.0, "best": -np.inf}
        if args.start_from:
            start = weights.read(args.start_from)
            self.model.load_state_dict(
                {k: torch.tensor(v) for k, v in start.parameters.items()}, strict=False
            )
        self.average = copy.deepcopy(self.model).requires_grad_(False)
        self.loss, self.unheard, self.local_power = Loss().to(self.device), unheard_terms, local_power
        self.model.speed_up(compiled=args.compile)
        if args.compile:
            self.loss.compile(dynamic=False)
            self.unheard, self.local_power = (
                torch.compile(f, dynamic=False) for f in (unheard_terms, local_power)
            )
        self.optimiser = SOAP(self.model.parameters(), betas=(0.95, 0.99), precondition_frequency=40)
        self.pools = pools.load(args.pools / "training")
        frames = round(1000 * args.chunk / args.hop_ms)
        self.streams = Streams(self._scene, 12 * args.batch, frames, args.blocks)
        self._term_weights = torch.tensor(list(TERMS.values()), device=self.device)

    def _scene(self, number: int) -> Chunk:
        rng = np.random.default_rng([self.args.seed, number])
        return self.frames.whole(scene(self.pools, rng, tidy=self.args.tidy))

    def terms(self, chunk: Chunk, memory: Tensor) -> Tensor:
        noisy, clean = (spectra.movedim(-1, 0).contiguous() for spectra in (chunk.noisy, chunk.clean))
        power, scale = self.local_power(*noisy), chunk.scale[..., None]
        estimate = self.model(chunk.features, noisy, power, self.frames.advance, memory)
        heard = self.frames.as_heard(estimate.real, estimate.imaginary, scale)
        low = self.loss(*heard, *self.frames.as_heard(clean[0], clean[1], scale))
        return torch.cat([low, self.unheard(estimate, noisy, clean, power, scale)])

    def update(self, step: int) -> Tensor:
        """Returns the weighted terms of the loss."""
        args, streams = self.args, self.streams
        decay = (args.steps - step + 1) / max(args.decay * args.steps, 1)
        self.optimiser.param_groups[0]["lr"] = args.learning_rate * min(step / 100, 1, decay)
        rng = np.random.default_rng([args.seed, step, 1])
        chosen = rng.permutation(len(streams.numbers))[: args.batch].tolist()
        chunk = Chunk(*(part.to(self.device) for part in streams.take(chosen)))
        memory = streams.memory[:, chosen].to(self.device)
        terms = self.terms(chunk, memory)
        streams.memory[:, chosen] = memory.nan_to_num().cpu()
        self.optimiser.zero_grad()
        (terms @ self._term_weights).backward()
        if torch.nn.utils.clip_grad_norm_(self.model.parameters(), 5.0, foreach=True).isfinite():
            self.optimiser.step()
        with torch.no_grad():
            for mean, latest in zip(self.average.parameters(), self.model.parameters(), strict=True):
                mean.lerp_(latest, max(1 / AVERAGED_STEPS, min(1, 10 / step)))
        return (terms.detach() * self._term_weights).cpu()

    def write_weights(self, path: Path, error_share: float = 1.0) -> None:
        parameters = {name: value.cpu().numpy() for name, value in self.average.state_dict().items()}
        weights.write(
            path, weights.Weights(parameters, self.args.hop_ms, self.args.mask, self.args.smooth, error_share)
        )

    def save(self, path: Path) -> None:
        streams = self.streams
        state = {name: getattr(self, name).state_dict() for name in _STATEFUL}
        state |= {"streams": (streams.numbers, streams.positions, streams.memory), "progress": self.progress}
        torch.save(state, path.with_suffix(".partial"))
        path.with_suffix(".partial").replace(path)

    def resume(self, path: Path) -> None:
        state, streams = torch.load(path), self.streams
        for name in _STATEFUL:
            getattr(self, name).load_state_dict(state[name])
        streams.numbers, streams.positions, streams.memory = state["streams"]
        self.progress = state["progress"]
