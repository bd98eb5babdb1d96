"""`python -m ssmlib` is the `ssmlib` command."""

from ssmlib.cli import main

if __name__ == "__main__":
    main(prog_name="ssmlib")
