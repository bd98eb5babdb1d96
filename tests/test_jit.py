import os
import subprocess
import sys

SCRIPT = """
from ssmlib.dsp import ar
ar.fit([1.0, 2.0, 3.0], 1)
print(len(ar.fit_into.stats.cache_hits))
"""


def test_a_kernel_is_loaded_from_disk_unless_its_entry_is_damaged(tmp_path):
    def hits():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return int(subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment))

    assert (hits(), hits()) == (0, 1)
    for file in tmp_path.rglob("*.nbc"):
        file.write_bytes(file.read_bytes()[:100])
    assert (hits(), hits()) == (0, 1)


def test_two_kinds_of_processor_share_no_file(tmp_path):
    """numba numbers the files of one folder, and two machines that write at once pick the same number."""
    for processor in ({}, {"NUMBA_CPU_NAME": "generic"}):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)} | processor
        subprocess.run([sys.executable, "-c", SCRIPT], env=environment, check=True)
    assert len({file.parent for file in tmp_path.rglob("ar.fit_into*.nbc")}) == 2
