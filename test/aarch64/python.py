# REQUIRES: guest
# RUN: env PYTHONPATH=%build_dir/python /usr/bin/python3 %s
"""The Python package, and so the C API, with an executor of another architecture."""

import os
import subprocess
import tempfile
import unittest

import numpy
import outboard

SOURCE = b"""
struct Pair { long double first; int second; };
long double sum(struct Pair pair) { return pair.first + pair.second; }
void scale(double *values, long count) { while (count--) values[count] *= 2; }
long double first(const long double *values) { return *values; }
int crash(int *nowhere) { return *nowhere; }
"""


class Guest(unittest.TestCase):
    def setUp(self):
        self.ex = self.enterContext(outboard.Executor(
            connect=os.environ["OUTBOARD_GUEST"],
            key_file=os.environ["OUTBOARD_GUEST_KEY"], sandbox=True))

    def add(self, *compiler):
        with tempfile.NamedTemporaryFile(suffix=".o") as file:
            subprocess.run([*compiler, "-g", "-c", "-xc", "-", "-o", file.name],
                           input=SOURCE, check=True)
            self.ex.add_object(file.name)

    def test_ir_is_compiled_for_its_processor(self):
        self.ex.add_ir("""define i32 @crc() {
            %sum = call i32 @llvm.aarch64.crc32b(i32 0, i32 1)
            ret i32 %sum }""")
        self.assertEqual(self.ex.function("crc", "unsigned()")(), 0x77073096)

    def test_values_and_arrays_arrive(self):
        self.add("gcc")
        add = self.ex.function("sum", "long double(struct { long double; int; })")
        self.assertEqual(add((0.25, 3)), 3.25)
        values = numpy.arange(3.0)
        self.ex.function("scale", "void(double *, long)")(values, 3)
        self.assertEqual(list(values), [0, 2, 4])
        first = self.ex.function("first", "long double(const long double *)")
        with self.assertRaisesRegex(ValueError, "argument 1 holds a long double"):
            first(values.astype(numpy.longdouble))

    def test_a_crash_costs_one_call(self):
        self.add("gcc")
        mark = self.ex.checkpoint()
        with self.assertRaisesRegex(outboard.Error, "SIGSEGV") as caught:
            self.ex.function("crash", "int(int *)")(None)
        self.assertEqual(caught.exception.backtrace[0].function, "crash")
        mark.restore()
        self.assertEqual(self.ex.function("abs", "int(int)")(-2), 2)

    def test_this_machines_code_is_refused(self):
        with self.assertRaisesRegex(outboard.Error, "x86-64.*the executor is AArch64"):
            self.add("clang", "--target=x86_64-linux-gnu")


unittest.main()
