import array
import concurrent.futures
import threading

import numpy
import pytest

import outboard

DOT = "double(const double *, const double *, long)"
SCALE = "void(double *, long, double)"
POINT = "struct { char tag; double at[2]; }"


@pytest.mark.parametrize("name, ctype, good, out_of_range", [
    ("sameInt8", "signed char", [-128, 127, numpy.int64(-3), True], [-129, 128]),
    ("sameUInt32", "uint32_t", [0, 2**31, 2**32 - 1], [-1, 2**32]),
    ("sameInt64", "long", [-2**63, 2**63 - 1], [2**63, -2**63 - 1]),
    ("sameUInt64", "size_t", [2**64 - 1, numpy.uint64(2**63)], [-1, 2**64]),
    ("sameBool", "bool", [True, False, numpy.True_], [2]),
    ("sameFloat", "float", [0.5, 3, numpy.float32(2), float("inf")], [1e39, 10**400]),
    ("sameLongDouble", "long double", [0.1, -4], [10**400]),
])
def test_numbers_arrive_whole_or_not_at_all(ex, name, ctype, good, out_of_range):
    same = ex.function(name, f"{ctype}({ctype})")
    assert [same(each) for each in good] == good
    for each in out_of_range:
        with pytest.raises(ValueError, match="argument 1: .* out of range"):
            same(each)
    for each in ("1", None, 1j, numpy.ones(1)):
        with pytest.raises(TypeError, match=f"argument 1: expected {ctype}"):
            same(each)


def test_a_bad_call_is_not_sent(ex):
    bump = ex.function("bump", "int(int)")
    with pytest.raises(TypeError, match=r"bump\(\) takes 1 argument, but was given 2"):
        bump(1, 2)
    with pytest.raises(TypeError, match="not float"):
        bump(1.0)
    with pytest.raises(TypeError, match="keyword 'by'"):
        bump(by=1)
    for timeout in (0, -1, float("nan")):
        with pytest.raises(ValueError, match="timeout"):
            bump(1, timeout=timeout)
    assert bump(0, timeout=float("inf")) == 0
    with pytest.raises(ValueError, match="unknown type 'integer'"):
        ex.function("bump", "int(integer)")


def test_strings_and_structs(anywhere):
    strlen = anywhere.function("strlen", "size_t(const char *)")
    assert list(map(strlen, ("", "grüß", b"abc", bytearray(b"a")))) == [0, 6, 3, 1]
    assert anywhere.function("greeting", "const char *()")() == "grüß"
    assert anywhere.function("getenv", "const char *(const char *)")("ABSENT") is None
    mirror = anywhere.function("mirror", f"{POINT}({POINT})")
    assert mirror(("a", [1, 2.5])) == (97, (2.5, 1))
    with pytest.raises(TypeError, match="a tuple of 2"):
        mirror((1, (2,)))


def test_arrays_are_copied_and_written_back_unless_const(anywhere):
    values, other = numpy.arange(4.0), array.array("d", [1, 2])
    anywhere.function("scale", SCALE)(values, 4, 2)
    anywhere.function("scale", "void(const double *, long, double)")(values, 4, 5)
    anywhere.function("scale", SCALE)(other, 2, 3)
    assert values.tolist() == [0, 2, 4, 6] and other.tolist() == [3, 6]

    text = b"immutable"
    anywhere.function("strcpy", "void(char *, const char *)")(text, "changed")
    assert text.decode() == "immutable"


@pytest.mark.parametrize("shared", [False, True])
def test_an_array_with_gaps_is_read_in_order_and_never_written(ex, shared):
    grid = ex.array((3, 4)) if shared else numpy.zeros((3, 4))
    grid.flat = range(12)
    for view in (grid.T, grid[::-1], grid[:, 1], numpy.broadcast_to(grid[1, 1], 3)):
        ramp = numpy.arange(float(view.size))
        assert ex.function("dot", DOT)(view, ramp, view.size) == view.ravel() @ ramp
        with pytest.raises(ValueError, match="contiguous|read-only"):
            ex.function("scale", SCALE)(view, view.size, 2)


@pytest.mark.parametrize("wrong", [
    numpy.ones(2, numpy.float32), numpy.ones(2, numpy.int64), numpy.ones(2, ">f8"),
    numpy.ones(2, complex), numpy.ones(2, object), b"12345678", "text", [1.0], 4096,
    1.0, numpy.float64(1)])
def test_other_data_is_refused(ex, wrong):
    with pytest.raises(TypeError, match="argument 2: expected const double \\*"):
        ex.function("dot", DOT)(numpy.ones(1), wrong, 1)


def test_pythons_objects_are_never_sent(ex):
    address_of = ex.function("addressOf", "void *(const void *)")
    assert address_of(numpy.zeros(1, [("O", int)]))
    for dtype in (object, [("a", int), ("b", object)]):
        with pytest.raises(TypeError):
            address_of(numpy.zeros(1, dtype))
        with pytest.raises(TypeError):
            ex.array(1, dtype)


def test_a_shared_array_is_not_copied_and_outlives_its_executor(ex):
    values = ex.array(1000, numpy.float64)
    address_of = ex.function("addressOf", "void *(const void *)")
    assert address_of(values[10:]) == address_of(values) + 80
    values[:] = 1
    ex.function("scale", SCALE)(values[500:], 500, 3)
    assert ex.array(0).shape == (0,) and ex.array((), "i4").shape == ()
    ex.close()
    with outboard.Executor() as other:
        other.function("memset", "void(void *, int, size_t)")(values, 0, 8)
    assert values.sum() == 1999


def test_buffers_and_addresses(anywhere):
    buffer = anywhere.buffer(16)
    buffer.write(numpy.array([1.0, 2.0]))
    anywhere.function("scale", SCALE)(buffer, 2, 2)
    anywhere.function("scale", SCALE)(buffer.address + 8, 1, 2)
    assert numpy.frombuffer(buffer.read()).tolist() == [2, 8]
    with pytest.raises(ValueError, match="don't lie within"):
        buffer.write(b"12", 15)
    assert anywhere.function("addressOf", "void *(void *)")(numpy.uint64(8)) == 8
    assert anywhere.function(anywhere.lookup("bump"), "int(int)")(3) == 3


def test_a_callable_lasts_as_long_as_the_session(anywhere):
    keep = anywhere.function("keep", "void(int (*)(int))")
    apply = anywhere.function("applyKept", "int(int)")
    bump = anywhere.function("bump", "int(int)")
    keep(lambda value: bump(value) + 1)
    assert apply(20) == 21
    keep(bump)
    assert apply(1) == 21

    address_of = anywhere.function("addressOf", "void *(void (*)(int))")
    seen = []
    assert address_of(seen.append) == address_of(seen.append) != address_of(seen.remove)


def test_a_callback_gets_strings_and_structs_after_the_output(anywhere, capsys):
    describe = anywhere.function(
        "describe", f"double(double (*)(const char *, const char *, {POINT}))")
    assert describe(lambda *given: print(*given) or 1.5) == 1.5
    assert capsys.readouterr().out == "before text None (112, (1.0, 2.0))\n"


def test_what_a_callback_raises_comes_out_of_the_call(ex):
    keep = ex.function("keep", "void(int (*)(int))")
    apply = ex.function("applyKept", "int(int)")
    keep(lambda value: 6 // value)
    with pytest.raises(ZeroDivisionError):
        apply(0)
    assert apply(2) == 3
    keep(str)
    with pytest.raises(TypeError, match="a callback's result: expected int, not str"):
        apply(1)


def test_it_comes_out_of_no_other_call(ex):
    def boom(*given):
        assert ex.function("bump", "int(int)")(0) == 0
        raise KeyError

    def wait(value):
        started.set()
        return finished.wait()

    started, finished = threading.Event(), threading.Event()
    ex.function("keep", "void(int (*)(int))")(wait)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        other = pool.submit(ex.function("applyKept", "int(int)"), 0)
        started.wait()
        with pytest.raises(KeyError):
            ex.function("qsort", "void(int *, size_t, size_t, int (*)(int *, int *))")(
                numpy.zeros(3, "i4"), 3, 4, boom)
        finished.set()
        assert other.result() == 1


def test_a_string_result_may_point_into_an_argument(anywhere):
    text = "a" * 2**20 + "b"
    assert anywhere.function("addressOf", "const char *(const char *)")(text) == text
    target = bytearray(4)
    copy = anywhere.function("strcpy", "const char *(char *, const char *)")
    assert (copy(target, "abc"), target) == ("abc", b"abc\0")


@pytest.mark.parametrize("result", ["void", "const char *"])
def test_two_copies_may_not_be_written_to_one_place(ex, result):
    data = memoryview(bytearray(8))
    move = ex.function("memmove", f"{result}(char *, char *, size_t)")
    move(data[4:], data[:4], 2)
    with pytest.raises(ValueError, match="overlap"):
        move(data[2:], data, 2)


def test_an_array_of_structs_must_have_the_same_members(ex):
    take = ex.function("addressOf", "void *(const struct { int a; float b[1]; } *)")
    assert take(numpy.zeros(1, "i4,f4"))
    for dtype in ("i4,i4", ">i4,>f4", "f8", "c8", [("a", "f8")]):
        with pytest.raises(TypeError):
            take(numpy.zeros(1, dtype))
    assert ex.function("addressOf", "void *(struct { float re, im; } *)")(
        numpy.zeros(1, "c8"))
