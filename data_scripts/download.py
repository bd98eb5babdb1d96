"""Download and verify the corpora into SSMLIB_DATA: python data_scripts/download.py [FOLDER ...]"""

import click
from tqdm import tqdm

from ssmlib.lab.corpora import downloads

FOLDERS = sorted({path.partition("/")[0] for path in downloads.registry()})


@click.command()
@click.argument("folders", nargs=-1, type=click.Choice(FOLDERS))
def main(folders: tuple[str, ...]) -> None:
    """Fetch these corpora, or all of them."""
    try:
        for path in tqdm(
            [path for path in downloads.registry() if path.startswith(folders or "")], unit="file"
        ):
            downloads.fetch(path)
    except downloads.DownloadError as error:
        raise click.ClickException(str(error)) from error
    click.echo(f"Verified in {downloads.data_folder()}")


if __name__ == "__main__":
    main()
