"""The public name of the two-ear material."""

from ssmlib.lab.corpora.spatial import *  # noqa: F403
