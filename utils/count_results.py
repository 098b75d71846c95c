"""Prints the failures and the totals of the JUnit XML files in a directory."""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def verdict(case: ElementTree.Element) -> str:
    if case.find("failure") is not None:
        return "failed"
    return "passed" if case.find("skipped") is None else "skipped"


def main() -> int:
    totals: Counter[str] = Counter()
    for path in sorted(Path(sys.argv[1]).glob("*.xml")):
        for case in ElementTree.parse(path).iter("testcase"):
            totals[verdict(case)] += 1
            for failure in case.iter("failure"):
                print("FAILED:", path.stem, case.get("classname", ""), case.get("name"))
                print((failure.text or "").strip()[-600:])
    if totals["skipped"]:
        print(f"{totals['skipped']} skipped")
    print(f"{totals['passed']} passed, {totals['failed']} failed")
    return 1 if totals["failed"] or not totals["passed"] else 0


if __name__ == "__main__":
    sys.exit(main())
