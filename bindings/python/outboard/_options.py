"""Python's values, as the text of the library's options."""

import numbers
import os
import re
from collections.abc import Iterable

from . import _library
from ._errors import run

Path = str | os.PathLike[str]


class Options:
    """An outboard_options. A value of None or False leaves its option unset."""

    def __init__(self) -> None:
        self.handle = _library.Handle("options", run, _library.options_create)

    def set(self, name: str, value: object) -> None:
        """True is for a flag."""
        if value is None or value is False:
            return
        if isinstance(value, numbers.Real) and value is not True:
            value = f"{float(value):.9f}".rstrip("0").rstrip(".")
        if not isinstance(value, bool | str | os.PathLike):
            raise TypeError(f"option '{name}' can't be {type(value).__name__}")
        text = None if isinstance(value, bool) else _library.encode(value, name)
        run(_library.options_set, self.handle, _library.encode(name, "a name"), text)

    def allow(self, name: str, paths: Path | Iterable[Path] | None) -> None:
        """An empty list confines the code too."""
        self.set("sandbox", paths is not None)
        for path in [paths] if isinstance(paths, str | os.PathLike) else paths or ():
            self.set(name, path)

    def set_words(self, name: str, words: str | Iterable[Path] | bool | None) -> None:
        """A str is split as a shell would."""
        if words is not None and not isinstance(words, (str, bool)):
            words = " ".join(re.sub(r"(\W)", r"\\\1", os.fspath(word)) or "''"
                             for word in words)
        self.set(name, words)
