"""Reading what a command wrote."""

import json


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def files_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
