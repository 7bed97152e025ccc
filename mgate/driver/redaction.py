"""Keeps options, credentials and this machine's paths out of reports and messages.

An option's value is private unless the adapter publishes it or `replay` needs it. A credential is a value, or a part
of one, whose name or form says that it is secret. It is hidden even in what the adapter publishes.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Callable

from mgate.adapters.contract import VERBS
from mgate.driver import secrets
from mgate.driver.built_in import BUILT_IN
from mgate.driver.launcher import command_of
from mgate.driver.target import Target
from mgate.protocol.canonical import Json, portable
from mgate.protocol.options import REPLAYED, is_private_form, private_form

HIDDEN = "<redacted>"

_ABSOLUTE_PATH = r"(?<![\w.>~)\]-])(?:/[\w.@+-]+){2,}"
_TIME = r"\d{4}-\d\d-\d\d[\d:.+TZ -]*|\d{9,}(?:\.\d+)?"
# A shorter value is hidden only where it stands as a word, since it is also a part of ordinary ones.
_LONG = 6
# No more of a text is read. A secret that this cuts in two is still known by its start.
_LONGEST_TEXT = 100_000
_MAX_DEPTH, _MAX_VALUES = 16, 10_000
# The words of mgate's own messages and of roles. Blotting one out of a known sentence would tell what it is.
_OWN_WORDS = {
    *VERBS,
    *re.findall(
        r"\w+",
        """true false yes no on off none null user assistant tool system hello store adapter process died exit status
        signal timed out timeout bad frame line json protocol id reply wrong shape text error 0 1 2 3 4 5 6 7 8 9""",
    ),
}

#: Each spelling to look for, in lower case, and what stands in its place.
_Sought = dict[str, str]


class Redactor:
    def __init__(self, options: Mapping[str, str], workdir: str = "", *, built_in: bool = False, command: str = ""):
        self._options = dict(options)
        self._built_in = built_in
        self._public = {name for name in options if built_in and name in REPLAYED}
        self._settings: set[str] = set()
        self._credentials = {*_credentials_of(options), *_credentials_of(_flags(command)), *_in_the_environment()}
        folders = ((workdir, "<workdir>"), (os.getcwd(), "."), (os.path.expanduser("~"), "~"))
        self._folders = [(folder, short) for folder, short in folders if len(folder) > 1]
        self._sought: dict[str, _Sought] = {}

    @classmethod
    def of(cls, target: Target, workdir: str = "") -> Redactor:
        return cls(target.options, workdir, built_in=target.adapter in BUILT_IN, command=target.adapter)

    def publish(self, settings: Json) -> None:
        """Learn the adapter's `settings`. What they show is no longer private."""
        for name, text in _leaves(self._tamed(settings, lambda text: text)):
            self._settings.add(text)
            if name in self._options and text.lower() == self._options[name].lower():
                self._public.add(name)
        self._sought = {}

    def options(self) -> dict[str, str]:
        """For a report: each option's value if it is public, and otherwise its fingerprint."""
        return {
            self.published(name): value
            if name in self._public and self.value({name: value}) == {name: value}
            else private_form(name, value, secrets.options_key())
            for name, value in self._options.items()
        }

    def secrets(self, text: str) -> str:
        """For a usage error. The user should still see their own paths."""
        return _blotted(text[:_LONGEST_TEXT], self._seek("usage"))

    def text(self, text: str, limit: int = 400) -> str:
        """For a store's error in a report."""
        return self._for_report(text, self._seek("error"), limit)

    def label(self, text: str, limit: int = 120) -> str:
        """For a source, a time or a place. The judge compares these, so no option may make two of them alike."""
        is_evidence = text.lower() in _OWN_WORDS or re.fullmatch(_TIME, text)
        return text[:limit] if is_evidence else self._for_report(text, self._seek("label"), limit)

    def published(self, text: str, limit: int = 400) -> str:
        """For what an adapter declares, such as its name, which may well be an option's value."""
        is_echo = text in self._options.values() and re.fullmatch(r"[\w .+-]+", text)
        return self._for_report(text, self._seek("echo" if is_echo else "declared"), limit)

    def value(self, value: Any) -> Any:
        """For JSON that an adapter declares. Any reader of reports can take the result."""
        return self._tamed(value, self.published)

    def _for_report(self, text: str, sought: _Sought, limit: int) -> str:
        """It is cut only after redaction, which half a secret would slip past."""
        text = _blotted(text[:_LONGEST_TEXT], sought)
        for folder, short in self._folders:
            text = text.replace(folder, short)
        text = re.sub(_ABSOLUTE_PATH, _shortened, text)
        return (text if len(text) <= limit else text[:limit] + "...").encode("utf-8", "replace").decode()

    def _seek(self, use: str) -> _Sought:
        if use not in self._sought:
            found = {part: f"<option {name}>" for name in self._options for part in self._private_parts(name, use)}
            if use in ("echo", "declared"):
                credentials = {each for each in self._credentials if len(each) >= _LONG}
            else:
                credentials = self._credentials | secrets.ends_of(self._credentials)
            found.update(dict.fromkeys(credentials, HIDDEN))
            self._sought[use] = {
                _lower(spelling): mark for part, mark in found.items() for spelling in secrets.spellings(part)
            }
        return self._sought[use]

    def _private_parts(self, name: str, use: str) -> Iterable[str]:
        value = self._options[name]
        if name in self._public or use == "echo":
            return ()
        if use == "declared":
            return [value] if len(value) >= _LONG and not any(value in text for text in self._settings) else ()
        is_credential = re.search(secrets.SECRET_OPTION, name)
        if _names_a_file(value) and not is_credential:
            file_name = os.path.basename(value)
            return () if use == "usage" else {value, file_name if "." in file_name[1:-1] else value} - _OWN_WORDS
        parts = {value, *secrets.parts_of(value)}
        parts |= secrets.ends_of(parts)
        if use == "label":
            parts = {part for part in parts if part == value or not part.isalpha()}
        if use == "usage" and self._built_in and not is_credential:
            # No built-in adapter takes a bare secret, and its message is about this word, program or server.
            plain = re.match(r"\w+://[\w.-]+(?::\d+)?(?![^/?\s])(?!\S*@)|[\w./~\\:-]+(?!\S)(?<!:)", value)
            shown = plain[0] if plain and ("://" not in plain[0] or plain[0].count("/") == 2) else ""
            parts = {part for part in parts if part not in shown}
        return {part for part in parts - self._settings if part.strip() and part.lower() not in _OWN_WORDS}

    def _tamed(self, value: Any, redact: Callable[[str], str]) -> Any:
        left = _MAX_VALUES

        def tame(item: Any, depth: int) -> Any:
            nonlocal left
            left -= 1
            if isinstance(item, str):
                return item if is_private_form(item) else redact(item)
            if not isinstance(item, (dict, list)):
                return _number(item)
            # Near the top, a small table may be the report's own, which a reader needs whatever came before it.
            if depth > _MAX_DEPTH or len(item) > max(left, 30 if depth <= 2 else 0):
                return "<too large to record>"
            if isinstance(item, list):
                return [tame(each, depth + 1) for each in item]
            return {
                key if re.fullmatch("[a-z_]{1,40}", key) else redact(key): HIDDEN
                if _is_secret(key, each)
                else tame(each, depth + 1)
                for key, each in item.items()
            }

        return tame(value, 0)


def _credentials_of(options: Mapping[str, str]) -> Iterator[str]:
    for name, value in options.items():
        yield from secrets.credentials_in(value)
        if re.search(secrets.SECRET_OPTION, name) and value.strip() and value.lower() not in _OWN_WORDS:
            yield value


def _in_the_environment() -> Iterator[str]:
    """Many variables have nothing to do with the store, so a short value counts only under a name that is plain."""
    for name, value in os.environ.items():
        if re.search(r"(?i)passw|secret|_(?:pass|pwd|key|token)$", name):
            yield from [value] if len(value.strip()) > 1 and value.lower() not in _OWN_WORDS else []
        elif re.search(secrets.SECRET_NAME, name) and len(value) >= _LONG:
            yield value
        if re.search(r"(?i)@|passw|pwd=", value):
            yield from (part for part in secrets.credentials_in(value) if len(part) > 3)


def _flags(adapter: str) -> dict[str, str]:
    """Each argument of an `exec:` command, under the flag before it, if there is one."""
    words = command_of(adapter)
    return {
        f"{index} {before if before.startswith('-') and '=' not in before else ''}": word
        for index, (before, word) in enumerate(zip(words, words[1:]))
    }


def _names_a_file(value: str) -> bool:
    """An existing file or folder, or what looks like a file of code or settings, with or without `:name`."""
    return os.path.exists(value) or bool(re.fullmatch(r"(?:\w:)?[\w ./\\~-]+\.(?:py|json|ya?ml|toml)(?::\w+)?", value))


def _leaves(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, (dict, list)):
        for key, item in value.items() if isinstance(value, dict) else ((name, item) for item in value):
            yield from _leaves(item, key)
    else:
        yield name, str(value)


def _is_secret(name: str, value: object) -> bool:
    is_recorded_option = isinstance(value, str) and is_private_form(value)
    return (
        isinstance(value, (str, list, dict)) and not is_recorded_option and bool(re.search(secrets.SECRET_NAME, name))
    )


def _number(value: Any) -> Any:
    """As text, unless Python and JavaScript both read it exactly and write it alike."""
    if isinstance(value, float):
        value = portable(value)
        return repr(value) if isinstance(value, float) and not 1e-4 <= abs(value) < 2**53 else value
    if isinstance(value, int) and abs(value) >= 2**53:
        return str(value) if value.bit_length() < 1000 else "<too large to record>"
    return value


def _lower(text: str) -> str:
    """Letter for letter, so that a place in the result is the same place in the text."""
    return text.replace("\u0130", "i").lower().replace("\u03c2", "\u03c3")


def _blotted(text: str, sought: _Sought) -> str:
    spans = [(start, end, HIDDEN) for start, end in secrets.credential_spans(text)]
    lowered = _lower(text)
    for spelling, mark in sought.items():
        anywhere = len(spelling) >= (4 if mark == HIDDEN else _LONG)
        start = lowered.find(spelling)
        while start >= 0:
            end = start + len(spelling)
            found = anywhere or _stands_alone(lowered, start, end)
            if found:
                spans.append((start, end, mark))
            start = lowered.find(spelling, end if found else start + 1)
    pieces, done = [], 0
    for start, end, mark in sorted(spans, key=lambda span: (span[0], -span[1], span[2] != HIDDEN)):
        if start >= done:
            pieces += [text[done:start], mark]
        # The rest of a word goes with its start, which may be all that was recognised of a key.
        while done < end < len(text) and text[end - 1 : end + 1].isalnum() and text[end].isascii():
            end += 1
        done = max(done, end)
    return "".join(pieces) + text[done:]


def _stands_alone(text: str, start: int, end: int) -> bool:
    """An escape such as \\n or %3A ends the word before it."""
    before, after = text[max(start - 3, 0) : start], text[end : end + 1]
    return not re.match("[a-z0-9]", after) and bool(re.search(r"(?:^|[^a-z0-9]|\\[nrt]|%[0-9a-f]{2})\Z", before))


def _shortened(found: re.Match[str]) -> str:
    """A URL's path, such as /v1/agents, looks the same but starts in no folder of this machine."""
    path = found.group()
    return ".../" + path.rpartition("/")[2] if os.path.isdir("/" + path.split("/")[1]) else path
