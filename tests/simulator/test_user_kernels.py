"""`bitmill run` compares a kernel's PTX with its portable form."""

import numpy as np
import pytest
from simulated import ROOT, simulate

HELPERS = ROOT / "tests/cli/data/helpers.cl"

# bfe clamps its offset, where a shift wraps it.
FIELD = r"""
kernel void field(global uint *fields, global float *reals, uint first) {
    uint offset = first + get_global_id(0), word = 0x12345678;
#ifdef BITMILL_PTX
    __asm__("bfe.u32 %0, %0, %1, 8;" : "+r"(word) : "r"(offset));
    reals[get_global_id(0)] = 1.0001f;
#else
    word = word >> offset & 255;
    reals[get_global_id(0)] = 1;
#endif
    fields[get_global_id(0)] = word;
}
"""


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*args, **settings):
    done = simulate("bitmill", "run", *args, "--once", "--verify", **settings)
    return done.returncode, done.stderr.decode()


@pytest.mark.parametrize(
    ("kernel", "group", "capability"),
    [("on_words", 96, 90), ("on_groups", 96, 90), ("on_groups", 45, 90), ("on_groups", 96, 75)],
)
def test_the_helpers_agree_with_their_portable_forms(kernel, group, capability):
    np.save("words.npy", np.random.default_rng(0).integers(2**32, size=(960, 6), dtype=np.uint32))
    line = ["--global", 10 * group, "--local", group, "words.npy", "out:o.npy:uint64:960x12"]
    status, said = run(HELPERS, kernel, *line, capability=capability)
    assert (status, "builds agree on all 11520 elements" in said) == (0, True), said


def test_builds_that_differ_fail_and_write_nothing(tmp_path):
    def field(first, *more):
        arrays = ["out:a.npy:uint:32", "out:b.npy:float:32", f"uint:{first}"]
        return run("field.cl", "field", "--global", 32, *arrays, *more)

    (tmp_path / "field.cl").write_text(FIELD)
    status, said = field(1)
    assert status == 1
    assert "1 of the 32 elements of 'out:a.npy:uint:32': element 31 is 0 with vendor code" in said
    assert field(0)[0] == field(0, "--tolerance", "0.001%")[0] == 1
    assert not (tmp_path / "a.npy").exists()
    assert field(0, "--tolerance", "0.1%")[0] == 0


def test_ptx_without_a_portable_form_is_not_called_checked(tmp_path):
    (tmp_path / "one.cl").write_text(FIELD.replace("#ifdef BITMILL_PTX", "#if 1"))
    arrays = ["out:a.npy:uint:32", "out:b.npy:float:32", "uint:0"]
    status, said = run("one.cl", "field", "--global", 32, *arrays)
    assert (status, "both builds are the same code" in said) == (77, True), said
