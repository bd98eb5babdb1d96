"""The public name of `output`: what one method makes of one mixture."""

from ssmlib.lab.experiments.evaluation import output as output
