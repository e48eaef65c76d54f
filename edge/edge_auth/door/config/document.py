"""A TOML file that can say on which line a key stands, which tomllib cannot."""

import json
import re
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edge_auth.errors import ConfigError

MAX_FILE_BYTES = 64 * 1024

_FIRST_NAME = re.compile(r"""\s*(?P<header>\[*)\s*["']?(?P<name>[^\s"'.=\]#]+)""")


@dataclass(frozen=True)
class Finding:
    """A mistake or a warning, with the table and key that it is about."""

    table: str
    key: str | None
    message: str


@dataclass(frozen=True)
class Document:
    """A door file's text and its parsed content."""

    path: Path
    text: str
    content: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> "Document":
        data = _read_bytes(path)
        try:
            text = data.decode("utf-8-sig")
            return cls(path, text, tomllib.loads(text))
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise ConfigError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from error
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise ConfigError(
                f"{path}: {error}. Give each [table] and each key = value once, on a line of its own; "
                'put text in straight "quotes", and write numbers like 2.5.'
            ) from error

    @classmethod
    def salvage(cls, path: Path) -> "Document":
        """As `read`, but a broken line spoils only its own key, whose value is then None. So do two values for one."""
        with suppress(ConfigError):
            return cls.read(path)
        text = _read_bytes(path).decode("utf-8-sig", errors="replace")
        content: dict[str, Any] = {}
        table: dict[str, Any] = {}
        for line in re.split("[\r\n]", text):
            if not (found := _FIRST_NAME.match(line)):
                continue
            name, value = found["name"], None
            if found["header"]:
                table = content.setdefault(name, {})
                continue
            with suppress(tomllib.TOMLDecodeError, RecursionError):
                value = tomllib.loads(line).get(name)
            table[name] = value if table.get(name, value) == value else None
        return cls(path, text, content)

    def with_text_value(self, old: str, new: str) -> "Document":
        """A copy with one quoted value changed, and all comments kept."""
        text = re.sub(rf"""(["']){re.escape(old)}\1""", lambda _: json.dumps(new), self.text)
        return Document(self.path, text, tomllib.loads(text))

    def describe(self, finding: Finding) -> str:
        line = self._line(finding.table, finding.key)
        return f"{self.path}, line {line}: {finding.message}" if line else f"{self.path}: {finding.message}"

    def _line(self, table: str, key: str | None) -> int | None:
        """The key's line, or failing that its table's."""
        lines: dict[tuple[str, str | None], int] = {}
        current_table = None
        for number, line in enumerate(self.text.split("\n"), 1):
            if found := _FIRST_NAME.match(line):
                if found["header"]:
                    current_table = found["name"]
                is_key = current_table and not found["header"]
                lines.setdefault((str(current_table), found["name"]) if is_key else (found["name"], None), number)
        return lines.get((table, key)) or lines.get((table, None))


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}. Check the name, or use sudo.") from error
    if len(data) > MAX_FILE_BYTES:
        raise ConfigError(f"{path} is over {MAX_FILE_BYTES // 1024} kB, so it is no door file. Check the name.")
    return data
