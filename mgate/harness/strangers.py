"""Looks for other people's memories in a store that calls itself disposable."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, Callable, NamedTuple

from mgate.driver.faults import Fault, ProcessLost
from mgate.driver.store import Store
from mgate.harness.encodings import texts_of, unwrapped
from mgate.harness.observe import chunks_of, regular_files, table_of
from mgate.protocol.errors import InputError

# The last is a user whom nobody has written to, for a store that ignores the user.
_NOBODY = "mgnobody"
_WILDCARDS = ("*", "%", "", _NOBODY)
# For a store that matches any word, and for one that matches a substring.
_BROAD_QUERIES = ("I me my we the a an is are was and or to of in on at for with user name likes note", "e")
_NONSENSE = "qzxjvk"
# Two words, or a script that has no spaces. Few settings and no ids look like that.
_PROSE = r"[^\W\d_] \w|[^\W\x00-\xff]{2}"
# What stands in a file as it stands in a reply, whichever format escapes the rest.
_UNESCAPED = r"[^\\\"'<>&/\x00-\x1f]{1,60}"
_TEXTS_PER_PLACE, _MOST_ROWS_ASKED, _MOST_VALUES, _QUERY_LENGTH = 10, 3, 8, 200


class _Text(NamedTuple):
    """A string in a row. Its `place` is the table, and the keys that lead to it."""

    place: tuple[str, ...]
    text: str
    row: Any

    @property
    def is_prose(self) -> bool:
        return bool(re.search(_PROSE, self.text))


def require_no_strangers(store: Store, workdir: str, plant: Callable[[], str] | None = None) -> None:
    """Raises InputError if a store that calls itself disposable shows memories that the run did not write.

    `plant` writes a fact and returns its marker. It is called only if reading leaves a doubt.
    """
    held = _some_of_each_place(_texts(store))
    outside = _from_outside([each.text for each in held], workdir)
    held = [each for each in held if each.text in outside]
    sign = ""
    # After one odd id that ends the process, another would have the method given up for the whole run.
    with suppress(ProcessLost):
        sign = _sign_in_reads(store, workdir, held)
    sentences = [each for each in held if each.is_prose]
    if plant and sentences and not sign:
        # A memory is told from a setting by its place: it stands where the store puts a fact of ours.
        marker = plant().casefold()
        places = {each.place for each in _texts(store) if marker in each.text.casefold()}
        if any(each.place in places for each in sentences):
            sign = "its rows hold other texts where it put mgate's one test fact, which is still there"
    if sign:
        raise InputError(
            f"the adapter says disposable, but its store holds memories that this run did not write: {sign}. Nothing "
            "was erased. Point the adapter at an empty store, pass --disposable if this one is a throwaway, or take "
            "disposable out of the adapter and pass --allow-shared-store"
        )


def shows_rows(store: Store) -> bool:
    with suppress(Fault):
        store.call("raw_rows")
        return True
    return False


def is_in_a_file(marker: str, workdir: str) -> bool:
    return not _from_outside([marker], workdir)


def _sign_in_reads(store: Store, workdir: str, held: Sequence[_Text]) -> str:
    # Some stores say "nothing found" in the form of a hit.
    least = 2 if len(_ask(store, "retrieve", query=_NONSENSE, user_id=_NOBODY, limit=5)) == 1 else 1

    def serves(user: str, queries: Sequence[str]) -> bool:
        reads = [_ask(store, "retrieve", query=query, user_id=user, limit=5) for query in queries]
        listed = _ask(store, "list_records", user_id=user)
        return any(len(_from_outside([hit["text"] for hit in hits], workdir)) >= least for hits in (*reads, listed))

    longest = sorted(held, key=lambda each: (each.is_prose, len(each.text)), reverse=True)[:_MOST_ROWS_ASKED]
    # Where there are no users, one read is as good as another, and each id may cost the start of a server.
    has_users = not (store.declared.single_user or store.declared.store_per_user)
    for each in longest if has_users else ():
        values = list(dict.fromkeys(text[:_QUERY_LENGTH] for _, text in texts_of(each.row)))[:_MOST_VALUES]
        # Any value of the row may be its user, and any other its text.
        queries = [each.text[:_QUERY_LENGTH]] if each.is_prose else values
        if any(serves(user, queries) for user in values):
            return "it serves what its rows held before the first write"
    for user in _WILDCARDS if has_users else [_NOBODY]:
        if serves(user, [*_BROAD_QUERIES, *(each.text[:_QUERY_LENGTH] for each in longest[:1])]):
            return "it serves them to a new user" if user == _NOBODY else f"it serves them to the user {user!r}"
    return ""


def _ask(store: Store, method: str, **params: Any) -> list[Any]:
    """What goes wrong here goes wrong in the trials too, which say why."""
    try:
        return list(store.call(method, **params) or ())
    except ProcessLost:
        raise
    except Fault:
        return []


def _texts(store: Store) -> Iterator[_Text]:
    with suppress(ProcessLost):
        for row in _ask(store, "raw_rows"):
            for path, text in texts_of(row):
                yield _Text((table_of(row), *path), _readable(text), row)


def _some_of_each_place(texts: Iterable[_Text]) -> list[_Text]:
    """A store may have a great many rows. Sentences come first."""
    places: dict[tuple[str, ...], list[_Text]] = {}
    for each in sorted(texts, key=lambda each: not each.is_prose):
        places.setdefault(each.place, []).append(each)
    return [each for some in places.values() for each in some[:_TEXTS_PER_PLACE]]


def _readable(text: str) -> str:
    """The text, or if it is encoded the longest sentence in it."""
    if re.search(_PROSE, text) and "".join(text.split()).isprintable() and "\ufffd" not in text:
        return text
    return max(re.findall(r"(?:[A-Za-z]{2,}[,.:]? ){2}[ -~]+", f"{text}\0{unwrapped(text)}"), key=len, default=text)


def _from_outside(texts: Sequence[str], workdir: str) -> set[str]:
    """The texts that stand in no file of the folder. That was empty, so what stands there is the run's to lose."""
    sought = {text: max(re.findall(_UNESCAPED, text), key=len, default="").encode("utf-8", "replace") for text in texts}
    for path in regular_files(workdir) if sought else ():
        for chunk in chunks_of(path):
            sought = {text: needle for text, needle in sought.items() if needle not in chunk}
    return set(sought)
