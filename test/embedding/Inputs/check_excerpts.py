"""Fails unless each C++ block of a page is in one of a directory's files."""

import pathlib
import re
import sys


def squeezed(text):
    return " ".join(text.split())


page, directory = map(pathlib.Path, sys.argv[1:])
sources = [squeezed(path.read_text()) for path in directory.glob("*.cpp")]
blocks = re.findall(r"```cpp\n(.*?)```", page.read_text(), re.DOTALL)
assert blocks, "the page has no C++"
for block in blocks:
    assert any(squeezed(block) in source for source in sources), block
