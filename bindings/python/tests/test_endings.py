import concurrent.futures
import os
import pickle
import signal
import threading
import types

import pytest

import outboard

SPIN = "void(void (*)(void))"

# A shell has its background jobs ignore it, and Python then leaves it so.
signal.signal(signal.SIGINT, signal.default_int_handler)


def test_a_crash_shows_its_backtrace_and_costs_one_call(anywhere):
    bump = anywhere.function("bump", "int(int)")
    bump(5)
    with anywhere.checkpoint() as mark:
        bump(5)
        with pytest.raises(outboard.Crashed, match=r"SIGSEGV.*\n.* peek at ") as caught:
            anywhere.function("peek", "int(const int *)")(None)
        crash = pickle.loads(pickle.dumps(caught.value))
        assert (crash.signal, crash.backtrace[0].function) == ("SIGSEGV", "peek")
        assert crash.halted and anywhere.state == "halted"
        mark.restore()
        assert bump(0) == 5

    with pytest.raises(outboard.Crashed) as caught:
        anywhere.function("exit", "void(int)")(3)
    assert (caught.value.exit_code, anywhere.state) == (3, "ended")
    with pytest.raises(outboard.Crashed):
        anywhere.add_ir("")


def test_a_timeout_stops_the_code(anywhere, build):
    mark = anywhere.checkpoint()
    with pytest.raises(outboard.TimedOut, match="timed out after 0.05s|50ms"):
        anywhere.function("spin", SPIN)(None, timeout=0.05)
    mark.restore()
    with anywhere.add_object(build("a.o", 'extern "C" int pause(); int n = pause();')):
        with pytest.raises(outboard.TimedOut):
            anywhere.initialize(timeout=0.05)
    mark.restore()
    assert anywhere.function("bump", "int(int)")(1) == 1


def test_an_exception_leaves_the_executor_running(ex):
    with pytest.raises(outboard.Threw) as caught:
        ex.function("fail", "void()")()
    assert (caught.value.type, caught.value.what) == ("std::out_of_range", "too far")
    assert ex.state == "running"


def test_ctrl_c_interrupts_a_call(ex):
    mark = ex.checkpoint()
    with pytest.raises(KeyboardInterrupt):
        ex.function("spin", SPIN)(lambda: os.kill(os.getpid(), signal.SIGINT))
    mark.restore()
    assert ex.function("bump", "int(int)")(1) == 1


def test_a_signal_whose_handler_returns_does_not(ex):
    handled = threading.Event()

    def wait_for_handler(value):
        os.kill(os.getpid(), signal.SIGUSR1)
        return handled.wait(60)

    before = signal.signal(signal.SIGUSR1, lambda *_: handled.set())
    ex.function("keep", "void(int (*)(int))")(wait_for_handler)
    assert ex.function("applyKept", "int(int)")(0) == 1
    signal.signal(signal.SIGUSR1, before)


def test_ctrl_c_gives_up_a_launch():
    with pytest.raises(KeyboardInterrupt):
        outboard.Executor(via=["sh", "-c", f"kill -INT {os.getpid()}; exec sleep 600"],
                          options={"connect-timeout": 600})


def test_other_threads_run_during_a_call(ex):
    started = threading.Event()
    stopper = threading.Thread(target=lambda: started.wait() and ex.interrupt())
    stopper.start()
    with pytest.raises(outboard.Interrupted):
        ex.function("spin", SPIN)(started.set)
    stopper.join()


def test_a_blocked_callback_holds_nothing_up(kernels):
    ex, release = outboard.Executor(), threading.Event()
    ex.add_object(kernels)
    with pytest.raises(outboard.TimedOut):
        ex.function("spin", SPIN)(release.wait, timeout=0.2)
    ex.close()
    del ex
    release.set()


def test_a_timeout_covers_another_threads_constructor(ex, build):
    bump, started = ex.function("bump", "int(int)"), threading.Event()
    ex.expose("started", "int()", lambda: started.set() or 0)
    ex.add_object(build("a.o", 'extern "C" int started(), pause();'
                               "int n = started(), m = pause();"))
    with concurrent.futures.ThreadPoolExecutor() as pool:
        other = pool.submit(ex.initialize)
        started.wait()
        with pytest.raises(outboard.TimedOut):
            bump(1, timeout=0.05)
        assert isinstance(other.exception(), outboard.Interrupted)


def test_ctrl_c_ends_the_wait_for_output(ex, monkeypatch):
    release = threading.Event()

    def write(text):
        os.kill(os.getpid(), signal.SIGINT)
        release.wait()

    monkeypatch.setattr("sys.stdout", types.SimpleNamespace(write=write))
    with pytest.raises(KeyboardInterrupt):
        ex.function("putchar", "int(int)")(65)
    release.set()


@pytest.mark.parametrize("how", [{"sandbox": True}, {"allow_read": []}])
def test_the_sandbox(how):
    with outboard.Executor(**how) as ex:
        values = ex.array(4, "u1")
        ex.function("memset", "void(void *, int, size_t)")(values, 7, 4)
        assert values.sum() == 28
        with pytest.raises(outboard.Violation) as caught:
            ex.function("socket", "int(int, int, int)")(2, 1, 0)
    assert caught.value.syscall == "socket"


def test_options(tmp_path):
    with outboard.Executor(env={"A": "b=c", "PATH": None}, cwd=tmp_path, timeout=600,
                           memory_limit=2**30) as ex:
        getenv = ex.function("getenv", "const char *(const char *)")
        assert (getenv("A"), getenv("PATH")) == ("b=c", None)
        assert os.readlink(f"/proc/{ex.pid}/cwd") == str(tmp_path)
        assert ex.function("malloc", "void *(size_t)")(2**31) is None
    with pytest.raises(outboard.Closed):
        getenv("A")
    with pytest.raises(outboard.LaunchError, match="absent"):
        outboard.Executor(executor=tmp_path / "absent")
    with pytest.raises(ValueError, match="timeout"):
        outboard.Executor(timeout=-1)


def test_output_is_there_when_the_call_returns_or_crashes(anywhere, capsys):
    write = anywhere.function("write", "long(int, const void *, size_t)")
    for byte in "é".encode():
        write(2, bytes([byte]), 1)
    anywhere.function("printf", "int(const char *, int)")("%d", 42)
    assert capsys.readouterr() == ("42", "é")
    with pytest.raises(outboard.Crashed):
        anywhere.function("describe", "double(void *)")(None)
    assert capsys.readouterr().out == "before "
