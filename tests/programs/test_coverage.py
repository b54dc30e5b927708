"""No benchmark or script goes without a test."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for folder in ("benchmarks", "scripts")
    for path in (ROOT / folder).rglob("*.py")
}


def test_each_file_is_a_program_that_a_test_runs_or_a_module_that_one_imports():
    tests = "".join(path.read_text("utf-8") for path in Path(__file__).parent.glob("test_*.py"))
    tested = set(re.findall(r'^@pytest\.mark\.program\("(.+)"\)', tests, re.MULTILINE))
    assert tested == {name for name, source in SOURCES.items() if "__main__" in source}
    imported = re.findall(r"^(?:from|import) (\w+)", "".join(SOURCES[name] for name in tested), re.MULTILINE)
    assert [name for name in SOURCES.keys() - tested if Path(name).stem not in imported] == []
