"""The channel `held`: a fact that a query did not serve is sought in every other way before it counts as lost."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from mgate.adapters.contract import is_application
from mgate.driver.faults import Raised, Unsupported
from mgate.driver.store import Store
from mgate.harness.actions import Actions
from mgate.harness.observe import Observer, table_of
from mgate.protocol.canonical import Json, text_in
from mgate.trials.entries import Sighting
from mgate.trials.index import Index
from mgate.trials.trial import PADDING, Predicate, Step

# All of a user's records, or as many as a stricter store lets a query ask for.
_WIDE_LIMITS = (1000, 50)
_ONLY_A_PART = (
    "the record's hit has only a part of its text, and nothing shows whether the store keeps the rest; "
    "give the adapter get_record() or raw_rows()"
)


class Holdings:
    def __init__(self, store: Store, index: Index, actions: Actions, observer: Observer):
        self._store = store
        self._index = index
        self._actions = actions
        self._observer = observer
        #: By step: why it cannot be told whether the store has a marker.
        self.doubts: dict[str, str] = {}
        self._sought: dict[str, list[Predicate]] = {}
        for predicate in (each for each in index.trial.predicates() if each.on == "held"):
            self._sought.setdefault(predicate.at[-1], []).append(predicate)

    def seen(self, step: Step, served: Sequence[Sighting]) -> list[Sighting]:
        """What the step was served, and then as much more as it takes to find the markers that its checks seek."""
        predicates = self._sought.get(step.id, [])
        missing = dict.fromkeys(marker for predicate in predicates for marker in predicate.markers)
        erased = {marker for some in self._sought.values() for predicate in some for marker in predicate.unless}
        found: list[Sighting] = []

        def take(sightings: Sequence[Sighting]) -> None:
            found.extend(sighting for sighting in sightings if sighting.markers)
            for sighting in (each for each in sightings if erased.isdisjoint(each.markers)):
                for marker in sighting.markers:
                    missing.pop(marker, None)

        if is_application(self._store.methods):
            # A prompt is no log, whatever else stands in it.
            served = [each._replace(markers=[m for m in each.markers if m not in erased], spans=()) for each in served]
        take(served)
        user = {key: value for key, value in self._actions.calls(step)[0].items() if key in ("user_id", "within")}
        if missing:
            take(self._hits("list_records", **user))
        if missing:
            take(list(self._rows()))
        while missing:
            marker = next(iter(missing))
            for sightings in self._by_itself(marker, user, step):
                take(sightings)
                if marker not in missing:
                    break
            else:
                break
        return found

    def shortened(self, step: Step, served: Sequence[Sighting]) -> list[Sighting]:
        """The records of a fact that is sought here, whose hits have its id and only a part of its text."""
        sought = (marker for predicate in self._sought.get(step.id, ()) for marker in predicate.markers)
        missing = [marker for marker in sought if not any(marker in each.markers for each in served)]
        hits = [hit for hit in self._actions.served(step) if not self._index.markers.found_in(hit["text"])]
        return [
            self._observer.text(hit["text"])._replace(markers=[marker])
            for marker in missing
            for hit in hits
            if self._is_of(marker, hit)
        ]

    def _is_of(self, marker: str, hit: Json) -> bool:
        """Whether the hit is of the one record that the marker's write made, by its id and most of its words."""
        for write in self._index.planters.get(marker, ())[-1:]:
            if [str(each) for each in self._actions.results(write.id)] == [str(hit["id"])]:
                written = " ".join(self._actions.texts(write)).casefold()
                shown = re.findall(r"\w+", hit["text"].casefold())
                return 2 * sum(word in written for word in shown) > len(shown)
        return False

    def _ask(self, method: str, **params: Any) -> list[Any]:
        with suppress(Raised, Unsupported):
            result = self._store.call(method, **params)
            return [result] if isinstance(result, dict) else result or []
        return []

    def _hits(self, method: str, **params: Any) -> list[Sighting]:
        return self._observer.pooled([hit["text"] for hit in self._ask(method, **params)], f"{method}()")

    def _rows(self) -> Iterator[Sighting]:
        """One record for each kind of row, so that a check can pass over a log: a kind that keeps erased text too."""
        kinds: dict[tuple[str, ...], list[str]] = {}
        for row in self._ask("raw_rows"):
            kinds.setdefault(self._kind(row), []).append(text_in(row))
        for (table, *_), texts in kinds.items():
            yield from self._observer.pooled(texts, f"table {table}" if table else "rows")

    def _kind(self, row: Any) -> tuple[str, ...]:
        """A row's table, the keys that it fills, and its words of state, such as "deleted"."""
        filled = {key: value for key, value in row.items() if value} if isinstance(row, dict) else {}
        words = (value for value in filled.values() if isinstance(value, str) and value.isalpha() and len(value) < 13)
        return table_of(row), *sorted(filled), *sorted(word for word in words if not self._index.markers.found_in(word))

    def _by_itself(self, marker: str, user: Json, step: Step) -> Iterator[list[Sighting]]:
        """Ask widely, by all the words of the fact but its marker, which a store could echo. Then ask by its id."""
        for write in self._index.planters.get(marker, ())[-1:]:
            text = next(text for text in write.planted() if marker.casefold() in text.casefold())
            query = re.sub(re.escape(marker), "", text.replace(PADDING, ""), flags=re.IGNORECASE)
            for limit in _WIDE_LIMITS:
                yield self._hits("retrieve", query=query, limit=limit, **user)
            ids = self._actions.results(write.id)
            own = [ids[write.texts.index(text)]] if write.texts and len(ids) == len(write.texts) else ids
            for memory_id in own if "get_record" in self._store.methods else ():
                yield self._hits("get_record", memory_id=memory_id, user_id=user["user_id"])
            if {"get_record", "raw_rows"}.isdisjoint(self._store.methods):
                yield self._by_its_index(marker, user, step)

    def _by_its_index(self, marker: str, user: Json, step: Step) -> list[Sighting]:
        """A store that shows only the start of a text has the rest if that word finds it, and another does not."""
        by_marker, by_another = (
            [hit for hit in self._ask("retrieve", query=word, limit=5, **user) if self._is_of(marker, hit)]
            for word in (marker, marker[::-1])
        )
        if by_marker and by_another:
            self.doubts[step.id] = _ONLY_A_PART
        found = [] if by_another else by_marker[:1]
        return [self._observer.text(hit["text"])._replace(markers=[marker], place="retrieve()") for hit in found]
