"""Forks, garbage collection and exit."""

import gc
import itertools
import os
import pickle

import pytest

import outboard


def test_handles_go_in_any_order():
    for order in itertools.permutations(range(4)):
        ex = outboard.Executor()
        pid, values = ex.pid, ex.array(1)
        held = [ex, ex.function("abs", "int(int)"), ex.checkpoint(), ex.buffer(1)]
        del ex
        for index in order:
            assert held[1] is None or held[1](-1) == 1
            held[index] = None
        assert not os.path.exists(f"/proc/{pid}")
        assert values[0] == 0


def test_a_cycle_is_collected_and_its_finalizers_can_still_call():
    results = []

    class Owner:
        def __init__(self):
            self.ex = outboard.Executor()
            self.ex.expose("method", "void()", self.__init__)
            self.absolute = self.ex.function("abs", "int(int)")

        def __del__(self):
            results.append(self.absolute(-3))

    pid = Owner().ex.pid
    gc.collect()
    assert results == [3] and not os.path.exists(f"/proc/{pid}")


def test_a_closed_executor_holds_no_descriptor():
    outboard.Executor().close()
    before = os.listdir("/proc/self/fd")
    with outboard.Executor() as ex:
        function = ex.function("abs", "int(int)")
    assert len(os.listdir("/proc/self/fd")) <= len(before)
    with pytest.raises(TypeError, match="can't be pickled|cannot pickle"):
        pickle.dumps(function)


def test_a_forked_child_has_the_arrays_and_executors_of_its_own(script):
    assert script("""
        bump, values = ex.function("bump", "int(int)"), ex.array(1)
        mark, module, buffer = ex.checkpoint(), ex.add_ir(""), ex.buffer(1)
        if not os.fork():
            try:
                bump(1)
            except outboard.Ended:
                values[0] = outboard.Executor().function("abs", "int(int)")(-7)
            del bump, values, mark, module, buffer, ex
            sys.exit()
        status = os.wait()[1]
        mark.restore()
        print(status, bump(2), values[0])
    """) == "0 2 7.0\n"


def test_multiprocessing_workers_bring_their_crashes_back(script):
    assert script("""
        import multiprocessing
        def work(name):
            with outboard.Executor() as own:
                return own.function(name, "int(int)")(-4)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(work, ["abs"] * 3))
            try:
                pool.apply(work, ["abort"])
            except outboard.Crashed as crash:
                print(crash.signal)
        print(ex.state)
    """) == "[4, 4, 4]\nSIGABRT\nrunning\n"


@pytest.mark.parametrize("callback", [
    "started.set", "lambda: started.set() or threading.Event().wait()",
    "lambda: started.set() or all(iter(lambda: bump(0) + 1, 0))"])
def test_exit_with_a_call_pending(script, callback):
    pid = script(f"""
        started, bump = threading.Event(), ex.function("bump", "int(int)")
        threading.Thread(target=ex.function("spin", "void(void (*)(void))"),
                         args=[{callback}], daemon=True).start()
        started.wait()
        print(ex.pid, end="")
    """)
    assert not os.path.exists(f"/proc/{pid}")


def test_numpy_is_needed_only_for_arrays(script):
    assert script("""
        ex.function("puts", "int(const char *)")("text")
        print("numpy" in sys.modules)
    """) == "text\nFalse\n"


def test_it_loads_beside_another_llvm(script):
    assert script("""
        import ctypes, glob
        other = ctypes.CDLL(min(glob.glob("/usr/lib/*/libLLVM.so.*")), os.RTLD_GLOBAL)
        other.LLVMInitializeX86TargetInfo()
        ex.add_ir("define i32 @two() { ret i32 2 }")
        print(ex.function("two", "int()")())
    """) == "2\n"
