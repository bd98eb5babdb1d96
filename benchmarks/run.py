"""Run the benchmarks, each in a process of its own with one thread: python benchmarks/run.py [TOPIC ...]"""

import os
import subprocess
import sys
from pathlib import Path

import click

from ssmlib.lab.report.provenance import ONE_THREAD, hardware

TOPICS = {
    file.stem: file for file in sorted(Path(__file__).parent.glob("*.py")) if "__main__" in file.read_text()
}
del TOPICS[Path(__file__).stem]


@click.command()
@click.argument("topics", nargs=-1, type=click.Choice(list(TOPICS)))
@click.option("--tiny", is_flag=True, help="Only check that they run.")
def main(topics: tuple[str, ...], tiny: bool) -> None:
    """Run these benchmarks, or all of them. The comparisons need the `test` extra."""
    click.echo(hardware())
    failed, environment = [], os.environ | ONE_THREAD | {"SSMLIB_TINY": "1" * tiny}
    for topic in topics or TOPICS:
        click.echo(f"\n{topic}")
        if subprocess.run([sys.executable, TOPICS[topic]], env=environment).returncode:
            failed.append(topic)
    if failed:
        raise click.ClickException(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
