import os
import subprocess

import pytest

import outboard


def test_inputs_come_in_any_order_and_are_read_at_once(ex, build):
    first = build("a.o", 'extern "C" int two(); int n = two();'
                         'extern "C" int get() { return n; }')
    ex.add_object(first)
    first.write_bytes(b"rewritten")
    ex.add_ir('\ufefftarget triple = "unknown-unknown-unknown"\r\n'
              "define i32 @two() {\r\n ret i32 2\r\n}")
    assert ex.function("get", "int()")() == 2


def test_an_archive_gives_what_is_needed_and_can_be_removed(ex, build, tmp_path):
    members = [
        build("a.o", 'int n = __builtin_printf(""), m = n + 4;'
                     'extern "C" int used() { return m; }'),
        build("b.o", 'int absent(); int n = absent();')]
    subprocess.run(["ar", "rcs", tmp_path / "lib.a", *members], check=True)
    for source in (tmp_path / "lib.a", (tmp_path / "lib.a").read_bytes()):
        with ex.add_object(source):
            assert ex.read(ex.lookup("m"), 1) == b"\4"
            used = ex.function("used", "int()")
            assert used() == 4
        with pytest.raises(outboard.LinkError, match="has been removed"):
            used()
        with pytest.raises(outboard.LinkError, match="undefined symbol: used"):
            ex.lookup("used")


def test_libraries(ex, build):
    library = build("lib.so", 'extern "C" int one() { return 1; }', "-shared")
    with ex.add_object(library):
        assert ex.function("one", "int()")() == 1
    with pytest.raises(outboard.LinkError):
        ex.lookup("one")
    assert ex.function("abs", "int(int)")(-1) == 1
    ex.add_object(build("next.so", 'extern "C" int one() { return 2; }', "-shared"))
    assert ex.function("one", "int()")() == 2
    os.utime(library, (1, 1))
    with pytest.raises(outboard.LinkError, match="has changed since it was loaded"):
        ex.add_library(library)
    ex.add_library("libz.so.1")
    assert ex.function("zlibVersion", "const char *()")().startswith("1.")
    with pytest.raises(outboard.LinkError, match="libabsent.so"):
        ex.add_library("libabsent.so")


def test_a_failed_link_can_be_mended(ex, build):
    ex.add_object(build("a.o", 'extern "C" { int ask(); int get() { return ask(); } }'))
    with pytest.raises(outboard.LinkError, match="undefined symbol: ask\n.*a.o"):
        ex.function("get", "int()")
    ex.expose("ask", "int()", lambda: 42)
    assert ex.function("get", "int()")() == 42


def test_bad_inputs_say_why(ex, kernels):
    for add, source, cause in [
            (ex.add_object, "absent.o", "cannot open absent.o"),
            (ex.add_object, b"", "empty"),
            (ex.add_object, b"int main() {}", "compile source code first"),
            (ex.add_object, kernels.read_bytes()[:999], "<object>: "),
            (ex.add_object, kernels, "uplicate"),
            (ex.add_ir, "define i32 @f() { ret i64 0 }", "line 1"),
            (ex.add_ir, b"BC\xc0\xde" + bytes(60), "<IR>: ")]:
        with pytest.raises(outboard.LinkError, match=cause):
            add(source)
    assert ex.function("bump", "int(int)")(1) == 1


def test_destructors_run_as_it_closes(ex, build, capsys):
    ex.add_object(build("a.o", 'struct A { ~A() { __builtin_printf("bye"); } } a;'))
    ex.initialize()
    ex.close()
    assert capsys.readouterr().out == "bye"


def test_reprs(ex):
    assert repr(ex) == f"<outboard.Executor pid={ex.pid} running>"
    assert repr(ex.function("peek", "int peek(int const*p)")) == \
        "<outboard.Function peek: int(const int *)>"
    assert repr(ex.add_ir("")) == "<outboard.Module <IR>>"
