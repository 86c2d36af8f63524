"""The wheel under Windows' Python: the package's main tests, and what is different there."""

import signal
import textwrap
from pathlib import Path

import numpy as np
from program import ROOT, bitmill, saved
from wine import start_python

MAIN_TESTS = ["bits", "matmul", "index", "index_files", "ids", "rows", "filters", "kmeans"]

# Wine 8 makes no symbolic links, and the last test reads /proc.
LEFT_OUT = "not (follows_links or follows_its_path or named_and_closed)"


def output_of(process):
    out, err = process.communicate()
    assert process.returncode == 0, (out + err).decode(errors="replace")
    return out.decode()


def start_script(source):
    Path("script.py").write_text("import bitmill, numpy as np\n" + textwrap.dedent(source))
    return start_python("script.py")


def test_the_main_tests():
    files = [f"Z:{ROOT}/tests/python/test_{name}.py" for name in MAIN_TESTS]
    print(
        output_of(
            start_python("-m", "pytest", "--quiet", "--basetemp=temporary", "-k", LEFT_OUT, *files)
        )
    )


def test_paths_ids_and_variables_may_be_any_unicode():
    script = """
        import os
        from bitmill import _mapped
        os.mkdir("папка")
        bitmill.Index(np.eye(2), ids=["東", "🧪"]).save("папка/索引🧪.bmx")
        assert list(bitmill.Index.load("папка/索引🧪.bmx").ids) == ["東", "🧪"]

        os.environ["TMPDIR"] = "нет"
        try:
            bitmill.Index(np.eye(2)).save("NUL")
        except FileNotFoundError:
            os.environ["TMPDIR"] = "папка"
            bitmill.Index(np.eye(2)).save("NUL")
            print("TMPDIR was followed")

        mapped = np.memmap("ones", np.int8, "w+", shape=9 << 20)
        mapped[:] = 1
        copy = _mapped.converted(mapped, np.float32)
        assert _mapped.is_mapped(copy) and copy.all()
    """
    assert "TMPDIR was followed" in output_of(start_script(script))
    assert bitmill("search", "папка/索引🧪.bmx", "--query-id", "🧪", "-k", 1).out.count("🧪") == 2


def test_the_installed_command_passes_on_its_streams_and_status():
    launcher = ["-c", "import _bitmill; _bitmill.run_program()"]
    process = start_python(*launcher, "popcount", "-q")
    assert process.communicate(b"\r\n\x1a")[0].split()[0] == b"8"
    process = start_python(*launcher, "popcount", "нет")
    assert "нет: cannot be opened" in process.communicate()[1].decode()
    assert process.returncode == 2


def test_workers_take_turns_at_a_gpus_lock():
    output_of(
        start_script("""
            import uuid
            from bitmill._system import try_to_lock
            name = uuid.uuid4().hex
            assert try_to_lock(name) and not try_to_lock(name)
        """)
    )


def test_ctrl_c_ends_a_call_and_the_package_goes_on():
    """The count would take many minutes."""
    saved("rows.npy", np.random.default_rng(0).integers(0, 256, (2_000_000, 16), np.uint8))
    process = start_script("""
        import threading
        rows = np.load("rows.npy")
        index = bitmill.Index(rows, "hamming")
        index.count(rows[:1000], radius=0)
        try:
            threading.Timer(0.5, print, ["counting"], {"flush": True}).start()
            index.count(radius=30)
        except KeyboardInterrupt:
            print("nearest:", index.search(rows[7], k=1)[1][0])
    """)
    assert process.stdout.readline().strip() == b"counting"
    process.send_signal(signal.SIGINT)
    assert "nearest: 7" in output_of(process)
