"""The `ssmlib` command. Each command imports what it needs, so that the others start quickly."""

import gc
import signal
import sys
from pathlib import Path
from typing import Any

import click

from ssmlib.enhancers.named import DEFAULT

_PATH = click.Path(path_type=Path, readable=False)
_JOBS = click.option(
    "-j", "--jobs", type=click.IntRange(min=1), metavar="N", help="Cores to use. [default: all]"
)
_SET = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    help="Change a setting of the method, such as core.order=12. `ssmlib methods NAME` lists them.",
)
_WHICH_METHOD = f"""\b
Which method?
  {DEFAULT:<17} the default: the best quality on most recordings
  learned           live pipes: 32 ms of delay
  learned-live      hearing aids and calls: under 10 ms of delay
  lmmse             steady noise, the least computation, no training data
  binaural          stereo of one talker, with the direction kept
`ssmlib methods` lists them all, with their delay and speed."""


def _checked_track(context: click.Context, option: click.Parameter, track: str | None) -> str | None:
    if track not in (None, "all") and not (track and track.isdecimal() and int(track)):
        raise click.BadParameter("give a number from 1, or all")
    return track


class _Commands(click.Group):
    """Turns a refusal into one line and a non-zero exit."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except (ValueError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands, epilog=_WHICH_METHOD, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="ssmlib")
def main() -> None:
    """Take the noise out of recorded speech, score the result, and build the book that explains how."""


@main.command(epilog=_WHICH_METHOD)
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=_PATH)
@click.option(
    "-o", "--output", required=True, metavar="OUTPUT", help="A file, a folder, or - for a WAV pipe."
)
@click.option("-m", "--method", default=DEFAULT, show_default=True, metavar="NAME", help="See below.")
@_SET
@click.option(
    "--max-attenuation",
    type=click.FloatRange(min=0),
    metavar="DB",
    help="Lower the noise by at most this much: 6 is gentle, 20 is strong. [default: no limit]",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, metavar="N", help="For the particle filters.")
@_JOBS
@click.option("--plot", is_flag=True, help="Save before and after spectrograms beside each output, as PNG.")
@click.option(
    "--keep",
    multiple=True,
    metavar="START-END",
    help="Leave this stretch untouched, such as 0-12.5 or 1:30-2:00; may be repeated.",
)
@click.option(
    "--track",
    callback=_checked_track,
    metavar="N|all",
    help="The audio track to clean, from 1. Others are copied. [default: the one that plays]",
)
@click.option(
    "--bitrate",
    type=click.FloatRange(min=1),
    metavar="KBPS",
    help="For a lossy output. [default: a lossy input's own, or else 96 for each channel]",
)
@click.option("--float", "as_float", is_flag=True, help="Write floating-point samples, which cannot clip.")
@click.option("--overwrite", is_flag=True, help="Replace outputs and plots that already exist.")
def enhance(
    inputs: tuple[Path, ...],
    output: str,
    settings: tuple[str, ...],
    jobs: int | None,
    plot: bool,
    keep: tuple[str, ...],
    track: str | None,
    bitrate: float | None,
    as_float: bool,
    overwrite: bool,
    **method: Any,
) -> None:
    """Enhance audio or video files, folders, or - for a WAV pipe.

    The output keeps the length, the timing and the channels. Where it can, it also keeps the rate, the
    sample format, the picture, the timecode, markers and tags.
    """
    gc.disable()  # searching numba's modules for garbage would take a quarter of a short run
    from ssmlib.adapter.choice import parse_setting
    from ssmlib.commands.enhance import Choices, run
    from ssmlib.commands.keep import parse_stretch
    from ssmlib.commands.plan import plan

    gc.freeze()
    gc.enable()
    for name in ("SIGTERM", "SIGHUP"):  # so that unfinished files are removed; nohup is respected
        if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    method["settings"] = dict(map(parse_setting, settings))
    choices = Choices(method, [*map(parse_stretch, keep)], track, bitrate, as_float, overwrite)
    work, notes = plan(inputs, output, plot, overwrite)
    for note in notes:
        click.echo(note, err=True)
    if failed := run(work, jobs, choices):
        if len(work) > 1:
            click.echo(f"{failed} of {len(work)} files failed.", err=True)
        sys.exit(1)


@main.command()
@click.argument("clean", type=_PATH)
@click.argument("test", type=_PATH)
@click.option("--json", "as_json", is_flag=True, help="Print the means and every file's scores as JSON.")
@click.option("--csv", "as_csv", is_flag=True, help="Print a line for each file, then the means and counts.")
@click.option("--measure", "measures", multiple=True, metavar="NAME", help="Only this one; may be repeated.")
@_JOBS
def score(
    clean: Path, test: Path, as_json: bool, as_csv: bool, measures: tuple[str, ...], jobs: int | None
) -> None:
    """Score TEST against CLEAN.

    They are two files, or two folders with matching names.
    """
    if as_json and as_csv:
        raise click.UsageError("choose --json or --csv, not both")
    from ssmlib.commands import score

    rows = score.run(clean, test, measures, jobs)
    errors = [row.error for row in rows if row.error]
    if len(errors) < len(rows):
        click.echo((score.as_json if as_json else score.as_csv if as_csv else score.as_table)(rows))
    if errors:
        click.echo("\n".join(errors), err=True)
        sys.exit(1)


@main.command()
@click.argument("name", required=False)
def methods(name: str | None) -> None:
    """List the methods, or the settings of the one called NAME."""
    if name is None:
        from ssmlib.commands.methods import listing

        click.echo(listing())
    else:
        from ssmlib.adapter.choice import resolve, settings_of

        for key, value in settings_of(resolve(name)).items():
            click.echo(f"{key}={value}")


@main.command()
@click.option(
    "--profile",
    type=click.Choice(["quick", "full", "published"]),
    default="quick",
    show_default=True,
    help="How large the experiments are: minutes, hours, or a cluster's work.",
)
@click.option(
    "--data",
    default="bundled",
    show_default=True,
    metavar="bundled|thesis|DIR",
    help="DIR holds speech/ and noise/, or paired clean/ and noisy/. thesis is downloaded.",
)
@click.option("--only", multiple=True, metavar="CHAPTER", help="Its number or name; may be repeated.")
@click.option("--notebooks", type=_PATH, metavar="DIR", help="Build these, not the book's own.")
@click.option("--out", type=_PATH, default="ssmlib-report", show_default=True, metavar="DIR")
@_JOBS
@click.option("--scheduler", metavar="ADDRESS", help="Run the experiments on this Dask cluster.")
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME.KEY=VALUE",
    help="Change a named method: kem.core.order=12.",
)
@click.option("--export", type=_PATH, metavar="DIR", help="Also write Markdown, figures and CSV here.")
def report(settings: tuple[str, ...], **options: Any) -> None:
    """Run the book's experiments and build it as HTML. An interrupted run resumes."""
    from ssmlib.adapter.choice import parse_setting
    from ssmlib.lab.report import ChapterError, report

    try:
        click.echo(report(settings=dict(map(parse_setting, settings)), **options))
    except ChapterError as error:
        raise click.ClickException(str(error)) from error


@main.command()
@click.argument("folder", metavar="DIR", type=_PATH)
@click.option("--no-solutions", is_flag=True, help="Leave out the solutions to the exercises.")
def notebooks(folder: Path, no_solutions: bool) -> None:
    """Copy the book's notebooks into DIR, to work in."""
    from ssmlib.lab.report import copy_notebooks

    click.echo(f"Copied {len(copy_notebooks(folder, solutions=not no_solutions))} notebooks to {folder}")
