"""Train the network of `learned` or `learned-live`. See docs/training.md.

Run the same command again to resume an interrupted run.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from pytorch_optimizer import SOAP
from torch import Tensor
from training.losses import Loss, surprise
from training.mixtures import Mixtures
from training.model import Model, local_power
from training.noises import RATE, Signal

from ssmlib.enhancers.learned.enhancer import Learned
from ssmlib.enhancers.learned.features import BINS, Features, nominal_advance
from ssmlib.enhancers.learned.network import CHANNELS, GRUS, TOKENS
from ssmlib.enhancers.learned.windows import learned_stft, window_pair
from ssmlib.lab.corpora.development_set import development
from ssmlib.metrics import score
from ssmlib.stream import enhance

SIZE = 512
CLIP_SAMPLES = 102_400
CHUNK_SAMPLES = 12_800  # gradients flow through 0.8 s; the GRUs' state carries on
TERM_WEIGHTS = (60.0, 0.06, 0.6, 16.0, 0.05)  # spectrum, SNR, disturbance, envelopes, variances


class Frames:
    """The library's STFT at 16 kHz, for batches and with gradients."""

    def __init__(self, hop: int, device: torch.device) -> None:
        self.hop, self.device, self._stft = hop, device, learned_stft(RATE, 1000 * hop / RATE)
        self.analysis, self.synthesis = (
            torch.tensor(w, dtype=torch.float32, device=device) for w in window_pair(SIZE, hop)
        )
        self.advance = torch.tensor(nominal_advance(self._stft), dtype=torch.complex64, device=device)
        self.hann = torch.hann_window(SIZE, device=device) / (3 * SIZE / 8) ** 0.5

    def analyse(self, audio: Signal) -> Tensor:
        padded = torch.from_numpy(np.pad(audio, (SIZE - self.hop, 0))).to(self.device)
        return torch.fft.rfft(padded.unfold(0, SIZE, self.hop) * self.analysis)

    def features(self, spectra: Tensor) -> Tensor:
        extract = Features(self._stft, RATE)
        return torch.from_numpy(extract(spectra.cpu().numpy().astype(complex))).to(self.device)

    def synthesise(self, spectra: Tensor) -> Tensor:
        """(frames, batch, BINS) to (batch, samples): the hops that two frames cover."""
        tails = torch.fft.irfft(spectra)[..., -2 * self.hop :] * self.synthesis
        return (tails[:-1, :, self.hop :] + tails[1:, :, : self.hop]).transpose(0, 1).flatten(1)

    def as_heard(self, spectra: Tensor) -> tuple[Tensor, Tensor]:
        """The real and imaginary spectra of the resynthesised sound, whatever the hop."""
        heard = torch.fft.rfft(self.synthesise(spectra).unfold(1, SIZE, SIZE // 2) * self.hann)
        real, imaginary = torch.view_as_real(heard).unbind(-1)
        return real.contiguous(), imaginary.contiguous()


class Streams:
    """Clips in progress. Each step takes the next chunk of a few of them, chosen at random."""

    def __init__(self, mixtures: Mixtures, frames: Frames, count: int) -> None:
        self.mixtures, self.frames = mixtures, frames
        self.chunk = CHUNK_SAMPLES // frames.hop
        self.numbers = torch.arange(count)
        self.positions = torch.zeros(count, dtype=torch.long)
        self.memory = torch.zeros(GRUS, count, TOKENS, CHANNELS, device=frames.device)
        self._clips: dict[int, tuple[Tensor, ...]] = {}

    def take(self, chosen: list[int]) -> list[Tensor]:
        """Features, noisy spectra, clean spectra and the clip's speech level, time first."""
        chunks = []
        for i in chosen:
            if self.positions[i] * CHUNK_SAMPLES >= CLIP_SAMPLES:
                self.numbers[i], self.positions[i], self.memory[:, i] = self.numbers.max() + 1, 0, 0
                self._clips.pop(i, None)
            if i not in self._clips:
                self._clips[i] = self._clip(int(self.numbers[i]))
            start = int(self.positions[i]) * self.chunk
            chunks.append([part[start : start + self.chunk] for part in self._clips[i]])
            self.positions[i] += 1
        return [torch.stack(parts, dim=1) for parts in zip(*chunks, strict=True)]

    def _clip(self, number: int) -> tuple[Tensor, ...]:
        speech, noise = self.mixtures[number]
        clean, noisy = self.frames.analyse(speech), self.frames.analyse(speech + noise)
        if number % 20 == 0:  # as the network sees a recording at 8 or 11.025 kHz
            bins = 129 if number % 60 else 177
            clean[:, bins:] = noisy[:, bins:] = 0
        level = torch.view_as_real(clean[:, 11:104]).square().mean() * 186 / (BINS * SIZE / 2)
        return self.frames.features(noisy), noisy, clean, (level + 0.01).expand(len(clean))


def evaluate(weights: Path) -> np.ndarray:
    """Mean wideband PESQ, STOI and SI-SDR on the development set, through the library itself."""
    method, measures = Learned(str(weights.resolve())), ("wpesq", "stoi", "si_sdr")
    scores = [score(m.clean, enhance(m.noisy, RATE, method), RATE, measures) for m in development(33)]
    return np.nanmean([[row[name] for name in measures] for row in scores], axis=0)


def save_weights(model: Model, hop: int, path: Path) -> None:
    weights = {name: value.half().cpu().numpy() for name, value in model.state_dict().items()}
    np.savez_compressed(path, hop_ms=1000 * hop / RATE, mask=model.mask, **weights)


def load_weights(model: Model, path: Path) -> None:
    with np.load(path) as weights:
        model.load_state_dict({name: torch.tensor(weights[name]) for name in model.state_dict()})


def train(args: argparse.Namespace) -> None:
    torch.manual_seed(args.seed)
    torch.set_flush_denormal(True)
    device = torch.device(args.device)
    frames = Frames(round(args.hop_ms * RATE / 1000), device)
    model, loss = Model(mask=args.mask).to(device), Loss().to(device)
    if args.start_from:
        load_weights(model, args.start_from)
    calibration = surprise
    if device.type == "cpu":
        model.speed_up_for_cpu(compiled=args.compile)
    if args.compile:
        loss.compile(dynamic=False)
        calibration = torch.compile(surprise, dynamic=False)
    optimiser = SOAP(model.parameters(), betas=(0.95, 0.99), precondition_frequency=20)
    mixtures = Mixtures(args.more_speech, CLIP_SAMPLES, args.seed)
    streams = Streams(mixtures, frames, 8 * args.batch)

    args.run.mkdir(parents=True, exist_ok=True)
    checkpoint, done, best = args.run / "state.pt", 0, -np.inf
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        model.load_state_dict(saved["model"])
        optimiser.load_state_dict(saved["optimiser"])
        streams.numbers, streams.positions, streams.memory = saved["streams"]
        done, best = saved["step"], saved["best"]

    weights = torch.tensor(TERM_WEIGHTS, device=device)
    recent, clock = [], time.process_time()
    for step in range(done + 1, args.steps + 1):
        decay = (args.steps - step + 1) / (args.decay * args.steps)
        optimiser.param_groups[0]["lr"] = args.learning_rate * min(step / 100, 1, decay)
        rng = np.random.default_rng([args.seed, step, 1])
        chosen = rng.permutation(len(streams.numbers))[: args.batch].tolist()
        features, noisy, clean, level = streams.take(chosen)
        with torch.autocast(device.type, torch.bfloat16, enabled=args.bfloat16):
            speech, variance, noise_variance, streams.memory[:, chosen] = model(
                features, noisy, frames.advance, streams.memory[:, chosen]
            )
        heard = loss(*frames.as_heard(speech), *frames.as_heard(clean), level[0, :, None, None])
        # Every fourth frame is plenty to set the scale of the variances.
        power = local_power(noisy[1::4])
        misfit = sum(
            calibration(error.real**2 + error.imag**2, claimed[1::4].contiguous(), power) / 2
            for error, claimed in (
                (speech[1::4].detach() - clean[1::4], variance),
                (noisy[1::4] - clean[1::4], noise_variance),
            )
        )
        terms = torch.cat([heard, misfit[None]])
        optimiser.zero_grad()
        (terms @ weights).backward()
        if torch.nn.utils.clip_grad_norm_(model.parameters(), 5.0).isfinite():
            optimiser.step()
        recent.append(terms.detach())

        if step % args.save_every == 0 or step == args.steps:
            pace = 1000 * (time.process_time() - clock) / len(recent)
            means = torch.stack(recent).mean(0).cpu().numpy().round(4)
            print(f"step {step}: {pace:.0f} ms each, terms {means}", flush=True)
            save_weights(model, frames.hop, args.run / "last.npz")
            if step % args.evaluate_every == 0 or step == args.steps:
                quality, intelligibility, snr = evaluate(args.run / "last.npz")
                print(f"  PESQ {quality:.3f}, STOI {intelligibility:.4f}, SI-SDR {snr:.2f} dB", flush=True)
                if quality + 10 * intelligibility > best:
                    best = float(quality + 10 * intelligibility)
                    save_weights(model, frames.hop, args.run / "best.npz")
            state = {
                "model": model.state_dict(),
                "optimiser": optimiser.state_dict(),
                "streams": (streams.numbers, streams.positions, streams.memory),
                "step": step,
                "best": best,
            }
            torch.save(state, checkpoint.with_suffix(".partial"))
            checkpoint.with_suffix(".partial").replace(checkpoint)
            recent, clock = [], time.process_time()


def parse_arguments(argv: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("run", type=Path, help="folder for the training state and the weights")
    add("--more-speech", type=Path, nargs="*", default=[], help="folders of clean WAV files")
    add("--start-from", type=Path, help="weights to continue from, such as the shipped ones")
    add("--hop-ms", type=float, default=16, choices=[2, 4, 5, 8, 10, 16], help="half the delay")
    add("--mask", action="store_true", help="train a plain mask: no transition")
    add("--steps", type=int, default=40_000, help="updates in all")
    add("--batch", type=int, default=16, help="chunks of 0.8 s in each update; even")
    add("--learning-rate", type=float, default=3e-3, help="at its peak")
    add("--decay", type=float, default=0.6, help="the last fraction of the run, in which it falls")
    add("--save-every", type=int, default=500, help="steps")
    add("--evaluate-every", type=int, default=4000, help="steps; a multiple of --save-every")
    add("--seed", type=int, default=0, help="of the initial weights and of every mixture")
    add("--device", default="cpu", help="or cuda")
    add("--compile", action="store_true", help="faster after a minute; needs a C++ compiler")
    add("--bfloat16", action="store_true", help="faster where the hardware has it")
    return parser.parse_args(argv)


if __name__ == "__main__":
    train(parse_arguments())
