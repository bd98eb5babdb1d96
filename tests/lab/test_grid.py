import os
import shutil
import subprocess
import sys
import threading
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pytest

import ssmlib
from ssmlib._sources import PACKAGE, sources
from ssmlib.enhancers import DKF, LogMMSE, Subband
from ssmlib.lab import Mixture, Runner, average, cacheable, corpus, gains, peers, rank, run
from ssmlib.lab.experiments.identity import identity
from ssmlib.lab.experiments.jobs import Job, job, key_of
from ssmlib.lab.oracles import KnownVariance

pytestmark = pytest.mark.usefixtures("results_cache")
CHEAP = {"measures": ["snr", "si_sdr"]}


def scores(frame):
    return frame.drop(columns="cpu_seconds")


def halve(noisy, rate):
    return noisy / 2


@dataclass(frozen=True)
class Oracle:
    share: float

    def reveal(self, clean, noise, rate):
        return lambda noisy, rate: noisy - self.share * noise


def test_names_functions_and_oracles_give_one_tidy_frame(mixtures):
    results = run({"named": "lmmse", "halved": halve, "oracle": Oracle(0.9)}, mixtures, seeds=2, **CHEAP)
    assert len(results) == 4 * len(mixtures) * 2
    means = average(results, by=None).snr
    assert means["Noisy"] == pytest.approx(np.mean([m.tags["input_snr"] for m in mixtures]))
    assert means["oracle"] == pytest.approx(means["Noisy"] + 20)
    assert means["named"] > means["Noisy"] + 1


def test_a_result_is_computed_once_whatever_its_label(mixtures, results_cache):
    first = run(["lmmse"], mixtures, **CHEAP)
    relabelled = [Mixture(m.clean.copy(), m.noise.copy(), m.rate, "other") for m in mixtures]
    second = run({"renamed": LogMMSE()}, relabelled, **CHEAP)
    assert list(second.cpu_seconds) == list(first.cpu_seconds)
    assert len(list(results_cache.glob("*/*"))) == len(first)


def test_a_damaged_entry_is_recomputed(mixtures, results_cache):
    before = run([halve], mixtures[:2], **CHEAP)
    for file, keep in zip(results_cache.glob("*/*"), (0, 10, -1, -20), strict=True):
        file.write_bytes(file.read_bytes()[:keep] + b"\0" * (keep < 0))
    pd.testing.assert_frame_equal(scores(run([halve], mixtures[:2], **CHEAP)), scores(before))


def test_an_interrupted_run_resumes():
    calls = []

    def work(index):
        calls.append(index)
        if calls == [0, 1, 2]:
            raise KeyboardInterrupt
        return index

    jobs = [Job(f"key{index}", lambda index=index: work(index)) for index in range(4)]
    with pytest.raises(KeyboardInterrupt):
        Runner().run(jobs)
    assert [done.result for done in Runner().run(jobs)] == [0, 1, 2, 3]
    assert calls == [0, 1, 2, 2, 3]


def test_a_missing_score_is_never_averaged_away(mixtures):
    silent = Mixture(0 * mixtures[0].clean, mixtures[0].noise, 16_000)
    results = run([], [mixtures[0], silent], **CHEAP)
    assert list(results.missing) == ["", "the reference is silent"]
    assert average(results, by=None).isna().all(axis=None)


def test_results_do_not_depend_on_the_number_of_workers(mixtures, results_cache):
    methods = {"lmmse": "lmmse", "lambda": lambda noisy, rate: 0.7 * noisy}
    alone = run(methods, mixtures, **CHEAP)
    shutil.rmtree(results_cache)
    pd.testing.assert_frame_equal(scores(run(methods, mixtures, runner=Runner(2), **CHEAP)), scores(alone))


def test_a_users_method_follows_its_checkpoint_and_only_its_scoring_is_cached(tmp_path, results_cache):
    def scaled(noisy, rate, name="best"):
        return noisy * np.load(f"{tmp_path}/{name}.npy")

    (mixture,) = corpus().conditions(["WGN"], ["H"], seconds=1)
    for gain, entries in ((0.5, 2), (0.1, 3), (0.5, 3)):
        np.save(tmp_path / "best.npy", gain)
        error = gain * mixture.noisy - mixture.clean
        snr = 10 * np.log10(np.sum(mixture.clean**2) / np.sum(error**2))
        assert run([scaled], [mixture], **CHEAP).snr[1] == pytest.approx(snr)
        assert len(list(results_cache.glob("*/*"))) == entries


def test_many_fresh_outputs_keep_their_rows(mixtures, monkeypatch):
    monkeypatch.setattr("ssmlib.lab.experiments.grid._OUTPUTS_HELD", 3)
    results = run({"fresh": halve, "kept": cacheable(partial(halve))}, mixtures, seeds=2, **CHEAP)
    fresh, kept = (scores(results).set_index("method").loc[name].to_numpy() for name in ("fresh", "kept"))
    assert fresh.tolist() == kept.tolist()


def test_a_cacheable_method_runs_once(mixtures, capsys):
    @cacheable
    def announced(noisy, rate):
        print("ran")
        return noisy

    for _ in range(2):
        run([announced], mixtures[:1], **CHEAP)
    assert capsys.readouterr().out == "ran\n"


def test_code_of_ones_own_is_found_however_deep():
    @dataclass(frozen=True)
    class Mine(DKF):
        pass

    ours = [None, KnownVariance(Subband(DKF())), partial(ssmlib.enhance, method="klt")]
    assert all(map(key_of, [*ours, *peers.installed().values()]))
    theirs = [KnownVariance(Subband(Mine())), partial(ssmlib.enhance, method=halve), Oracle(1), np.load]
    assert not any(map(key_of, theirs))
    cacheable(Mine)
    assert key_of(theirs[0]) not in (None, key_of(ours[1]))


@pytest.mark.parametrize("mark", [cacheable, lambda function: function])
def test_a_method_that_cannot_be_pickled_runs_in_this_process(mixtures, mark):
    session, processes = threading.Lock(), []

    def with_session(noisy, rate):
        with session:
            processes.append(os.getpid())
        return noisy / 2

    results = run([mark(with_session), halve], mixtures, runner=Runner(2), **CHEAP).set_index("method")
    assert processes == [os.getpid()] * len(mixtures)
    assert list(results.snr["with_session"]) == list(results.snr["halve"])


CELL = """
import dataclasses, functools
import numpy as np

weights = np.array([1.0, 2.0])

@functools.cache
def helper(n):
    return helper(n - 1) + 3 if n else weights.sum()

@dataclasses.dataclass(frozen=True)
class Tool:
    size: int = 4

    @property
    def double(self):
        return self.size * 2

def method(x, power=5):
    return [helper(1) * Tool().double * v**power for v in np.sin(x) if v not in {6, 7}]
"""


def cell_key(cell):
    namespace = {"__name__": "__main__"}
    exec(cell, namespace)
    return identity(namespace["method"])


@pytest.mark.parametrize(
    "edit",
    [
        ("2.0", "2.5"),
        ("+ 3", "- 3"),
        ("= 4", "= 8"),
        ("* 2", "* 9"),
        ("=5", "=6"),
        ("sin", "cos"),
        ("7", "8"),
    ],
)
def test_any_edit_to_a_notebooks_code_changes_the_key(edit):
    assert (
        cell_key(CELL) == cell_key(f"# a comment\n\n{CELL}\nunrelated = 1") != cell_key(CELL.replace(*edit))
    )


def test_a_docstring_in_a_notebook_changes_no_key():
    documented = CELL.replace("power=5):\n", 'power=5):\n    "What it does."\n')
    assert cell_key(CELL) == cell_key(documented.replace("class Tool:\n", 'class Tool:\n    "A tool."\n'))


def test_keys_tell_data_and_settings_apart():
    values = [1, 1.0, "1", (1,), np.ones(1), np.ones((1, 1)), {"a": 1}, LogMMSE(), LogMMSE(overlap=4)]
    values += [
        pd.Series([1.0]),
        pd.Series([2.0]),
        np.random.default_rng(0),
        np.random.default_rng(1),
        np.mean,
        np.sum,
    ]
    assert len(set(map(identity, values))) == len(values)


def test_a_file_that_a_setting_names_is_part_of_the_key(tmp_path):
    keys = set()
    for content in (b"early", b"later"):
        (tmp_path / "weights").write_bytes(content)
        keys.add(identity(str(tmp_path / "weights")))
    assert len(keys) == 2


TOY = {
    "toy_callee.py": "from ssmlib._jit import inline\n@inline\ndef gain():\n    return 0.5\n",
    "toy.py": "from ssmlib._jit import kernel\nfrom ssmlib.toy_callee import gain\n"
    "@kernel\ndef scaled():\n    return gain()\ndef method(noisy, rate):\n    return noisy * scaled()\n",
}
SCRIPT = """
import numpy as np, ssmlib
from ssmlib.lab import Mixture, cacheable, run
from ssmlib.toy import method
by_name = cacheable(lambda noisy, rate: ssmlib.enhance(noisy, rate, lambda x, rate: x))
results = run([method, by_name], [Mixture(np.ones(100), np.zeros(100) + 1e-9, 8000)], measures=["snr"])
print(round(results.snr[1]), *results.cpu_seconds)
"""


def test_an_edit_recomputes_what_it_can_change_and_rewording_recomputes_nothing(tmp_path):
    library = shutil.copytree(PACKAGE, tmp_path / "ssmlib")
    for name, text in TOY.items():
        (library / name).write_text(text)
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "SSMLIB_CACHE": str(tmp_path / "cache")}

    def after(*edits):
        """The toy's SNR, then three costs, each of which repeats only if it comes from the cache."""
        for name, old, new in edits:
            text = (library / name).read_text(encoding="utf-8")
            assert old in text
            (library / name).write_text(text.replace(old, new), encoding="utf-8")
        return subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=tmp_path, env=environment).split()

    snr, noisy, toy, by_name = after()
    assert [snr, noisy, toy, by_name] == after(
        ("toy_callee.py", "gain():\n", 'gain():  # a comment\n    "A docstring."\n'),
        ("dsp/ar.py", '"""', '""" '),
        ("enhancers/named.py", "the simplest baseline", "the plainest baseline"),
    )
    edited = after(("toy_callee.py", "0.5", "0.90"), ("enhancers/named.py", "recipes:KGD", "recipes:KEM"))
    assert (snr, edited[:2]) == (b"6", [b"20", noisy])
    assert edited[3] != by_name


def test_every_score_depends_on_the_method_that_cleans_the_high_band():
    assert PACKAGE / "enhancers/baselines/mmse.py" in sources("ssmlib.lab.experiments.evaluation")


def test_nothing_is_cached_once_the_loaded_library_is_edited(monkeypatch, results_cache):
    monkeypatch.setattr("ssmlib.lab.experiments.jobs._LOADED_AT", 0)
    with pytest.warns(UserWarning, match="has been edited"):
        assert Runner().run([job(cacheable(lambda: 1))])[0].result == 1
    assert not results_cache.exists()


@pytest.mark.parametrize("by", ["range", None])
def test_summaries_keep_the_sizes_that_their_captions_state(mixtures, by):
    results = run([halve], mixtures, **CHEAP)
    table = average(results, by)
    assert table.attrs == gains(table).attrs == rank(table).attrs == results.attrs != {}


def test_a_callable_without_a_name_is_labelled_by_its_type(mixtures):
    assert list(run([partial(halve)], mixtures[:1], **CHEAP).method) == ["Noisy", "partial"]


def test_no_method_takes_the_place_of_the_unprocessed_input(mixtures):
    assert list(run({"Noisy": None}, mixtures[:1], **CHEAP).method) == ["Noisy"]
    with pytest.raises(ValueError, match="labels the unprocessed input"):
        run({"Noisy": halve}, mixtures, **CHEAP)
