"""Turn the recordings that the learned filters train on into pools for mixing. See docs/training.md.

Pools that are already there are kept, so an interrupted run resumes.
"""

import argparse
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyroomacoustics
from numpy.random import Generator
from scipy import signal
from training import music, pools, sources, voices
from training.noises import SYNTHETIC, log_uniform, unit
from training.playback import excerpt
from training.pools import FULL_RATE, RATE, Clip, Pool

_NOISE_SAMPLES = 2**17


def synthetic(rng: Generator, count: int) -> Iterator[Clip]:
    return (Clip.of(SYNTHETIC[i % len(SYNTHETIC)](rng, _NOISE_SAMPLES)) for i in range(count))


def rooms(rng: Generator, count: int) -> Iterator[Clip]:
    """Impulse responses of shoebox rooms, from the direct sound on."""
    for _ in range(count):
        size = rng.uniform([2.5, 2.5, 2.3], [10, 8, 4])
        walls = pyroomacoustics.Material(rng.uniform(0.12, 0.6))
        room = pyroomacoustics.ShoeBox(size, RATE, materials=walls, max_order=24, use_rand_ism=True)
        talker, direction = size * rng.uniform(0.3, 0.7, 3), rng.normal(size=3)
        listener = talker + log_uniform(rng, 0.15, 2.5) * direction / np.linalg.norm(direction)
        room.add_source(talker)
        room.add_microphone(listener.clip(0.1, size - 0.1))
        room.compute_rir()
        response = room.rir[0][0]
        start = max(0, int(np.argmax(abs(response) > 0.5 * abs(response).max())) - 40)
        yield Clip.of(response[start : start + RATE // 2])


def babble(rng: Generator, count: int, speech: Pool, spaces: Pool) -> Iterator[Clip]:
    """Crowds in which no voice stands out."""

    def talker() -> pools.Signal:
        clip = speech.draw(rng, RATE)
        return unit(excerpt(clip, -int(rng.integers(len(clip.samples))), _NOISE_SAMPLES))

    for _ in range(count):
        crowd = sum(rng.lognormal(0, 0.3) * talker() for _ in range(int(log_uniform(rng, 6, 40))))
        response = spaces.draw(rng).samples.astype(float)
        response[:80] *= rng.random()  # from further away
        yield Clip.of(signal.fftconvolve(crowd, response)[:_NOISE_SAMPLES])


def prepare(args: argparse.Namespace) -> None:
    recorded = sources.registered() if args.registered else []
    recorded += sources.listed(args.table, args.sources)

    def make(name: str, weight: float, clips: Callable[[Generator], Iterable[Clip]]) -> None:
        if not (path := args.pools / f"{name}.npz").exists():
            pyroomacoustics.random.seed(seed := zlib.crc32(name.encode()))
            pools.save(path, clips(np.random.default_rng(seed)), weight)
            held = Pool([path]).clips
            wide = sum(clip.seconds for clip in held if clip.rate == FULL_RATE)
            minutes = sum(clip.seconds for clip in held) / 60
            print(f"{name}: {len(held)} clips, {minutes:.0f} min, {wide / 60:.0f} full-band", flush=True)

    for split, share in zip(sources.SPLITS, (args.share, args.share / 12), strict=True):

        def count(full: int, share: float = share) -> int:
            return max(1, round(full * share))

        for source in recorded:
            make(f"{split}/{source.kind}/{source.name}", source.weight, partial(_recorded, source, split))
        make(f"{split}/rooms/shoebox", 1, partial(rooms, count=count(200)))
        make(f"{split}/synthetic/all", 1, partial(synthetic, count=count(1440)))
        speech, spaces = (
            Pool(list(args.pools.glob(f"{split}/{kind}/*.npz"))) for kind in ("speech", "rooms")
        )
        if speech:
            make(f"{split}/voices/restyled", 4, partial(voices.restyled, speech=speech, count=count(300)))
            make(f"{split}/babble/crowds", 1, partial(babble, count=count(500), speech=speech, spaces=spaces))
        if args.sound_font:
            make(
                f"{split}/music/scores",
                10,
                partial(music.played, sound_font=args.sound_font, count=count(400)),
            )


def _recorded(source: sources.Source, split: str, _: Generator) -> Iterator[Clip]:
    return sources.clips(source, split)


def parse_arguments(argv: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("sources", type=Path, help="the folder that holds each source's folder")
    add("pools", type=Path, help="the folder to fill")
    add("--table", type=Path, default=sources.LISTED, help="the list of sources")
    add("--sound-font", type=Path, help="a General MIDI .sf2 file, with which FluidSynth makes music")
    add("--share", type=float, default=1, help="of the synthesised material to make")
    add("--only-table", dest="registered", action="store_false", help="download nothing")
    return parser.parse_args(argv)


if __name__ == "__main__":
    prepare(parse_arguments())
