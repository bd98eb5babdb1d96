"""Executing the chapters, and turning them into a site and an export."""

from ssmlib.lab.report.execution import ChapterError as ChapterError
from ssmlib.lab.report.execution import report as report
from ssmlib.lab.report.notebooks import copy_notebooks as copy_notebooks
