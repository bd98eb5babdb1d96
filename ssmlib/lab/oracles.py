"""The public name of the oracles."""

from ssmlib.lab.experiments.oracles import *  # noqa: F403
