"""Train the network of a learned filter. See docs/training.md.

Run the same command again to resume an interrupted run.
"""

import argparse
import shutil
import time
from pathlib import Path

import torch
from training import development
from training.trainer import TERMS, Trainer

from ssmlib.enhancers import Learned


def train(args: argparse.Namespace) -> None:
    trainer, state, last = Trainer(args), args.run / "state.pt", args.run / "last.npz"
    args.run.mkdir(parents=True, exist_ok=True)
    if state.exists():
        trainer.resume(state)
    scenes = development.development_scenes(args.pools, args.scenes)
    progress, recent, clock = trainer.progress, [], time.process_time()
    for step in range(int(progress["steps"]) + 1, args.steps + 1):
        recent.append(trainer.update(step))
        if step % args.save_every and step < args.steps:
            continue
        spent, means = time.process_time() - clock, torch.stack(recent).mean(0)
        progress.update(steps=step, core_s=progress["core_s"] + spent)
        terms = ", ".join(f"{name} {mean:.3f}" for name, mean in zip(TERMS, means, strict=True))
        pace = f"{1000 * spent / len(recent):.0f} ms each, {progress['core_s'] / 3600:.2f} core-hours"
        print(f"step {step} ({pace}): loss {means.sum():.3f}; {terms}", flush=True)
        trainer.write_weights(last)
        if scenes and (step % args.evaluate_every == 0 or step == args.steps):
            trainer.write_weights(last, development.error_share(Learned(str(last.resolve())), scenes))
            scores = development.evaluate(Learned(str(last.resolve())), scenes)
            print("  " + ", ".join(f"{name} {mean:.3f}" for name, mean in scores.items()), flush=True)
            if (merit := development.merit(scores)) > progress["best"]:
                progress["best"] = merit
                shutil.copy(last, args.run / "best.npz")
        trainer.save(state)
        recent, clock = [], time.process_time()


def parse_arguments(argv: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("pools", type=Path, help="the folder that prepare_training.py filled")
    add("run", type=Path, help="folder for the training state and the weights")
    add("--start-from", type=Path, help="weights to continue from; blocks that they lack are added")
    add("--hop-ms", type=float, default=16, choices=[2, 4, 5, 8, 10, 16], help="half a causal filter's delay")
    add("--blocks", type=int, default=3, help="that run forwards in time")
    add("--ahead", action="store_true", help="follow each with one that runs backwards")
    add("--smooth", action="store_true", help="smooth each bin with the next frame")
    add("--mask", action="store_true", help="train a plain mask: no transition")
    add("--tidy", action="store_true", help="train on short steady mixtures, not on scenes")
    add("--steps", type=int, default=40_000, help="updates in all")
    add("--batch", type=int, default=8, help="chunks in each update")
    add("--chunk", type=float, default=0.96, help="seconds through which gradients flow")
    add("--learning-rate", type=float, default=3e-3, help="at its peak")
    add("--decay", type=float, default=0.6, help="the last fraction of the run, in which it falls")
    add("--save-every", type=int, default=500, help="steps")
    add("--evaluate-every", type=int, default=10_000, help="steps; a multiple of --save-every")
    add("--scenes", type=int, default=64, help="of the development set to evaluate on")
    add("--seed", type=int, default=0, help="of the initial weights and of every scene")
    add("--device", default="cpu", help="or cuda")
    add("--compile", action="store_true", help="faster after a minute; needs a C++ compiler")
    args = parser.parse_args(argv)
    if (args.ahead or args.smooth) and args.hop_ms != 16:
        parser.error("--ahead and --smooth are for files, and need --hop-ms 16")
    return args


if __name__ == "__main__":
    torch.set_float32_matmul_precision("medium")  # bfloat16 factors, where the hardware has them
    torch.set_flush_denormal(True)
    train(parse_arguments())
