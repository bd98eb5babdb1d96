import os
import shutil
import signal

import pandas as pd
import pytest

from ssmlib.lab import Runner, run

distributed = pytest.importorskip("distributed")


def test_a_cluster_gives_the_local_tables_even_when_a_worker_is_killed(mixtures, results_cache, tmp_path):
    home, died = os.getpid(), str(tmp_path / "died")

    def kills_one_worker(noisy, rate):
        if os.getpid() != home and not os.path.exists(died):
            open(died, "w").close()
            os.kill(os.getpid(), signal.SIGTERM)
        return noisy / 2

    methods, options = ["specsub", kills_one_worker], {"measures": ["snr", "csii"], "seeds": 2}
    local = run(methods, mixtures, **options)
    shutil.rmtree(results_cache)
    workers_cache = tmp_path / "on the workers"
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        env={"SSMLIB_CACHE": str(workers_cache)},
    ) as cluster:
        remote = run(methods, mixtures, runner=Runner(scheduler=cluster.scheduler_address), **options)
    assert os.path.exists(died)
    assert not (workers_cache / "results").exists()
    pd.testing.assert_frame_equal(remote.drop(columns="cpu_seconds"), local.drop(columns="cpu_seconds"))
