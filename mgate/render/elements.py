"""Builds HTML and XML elements, in which untrusted text stays text."""

from __future__ import annotations

import html
from collections.abc import Iterable
from typing import Union

from mgate.render.escape import visible


class Markup(str):
    """HTML or XML that is already escaped."""


Content = Union[str, Iterable["Content"]]


def join(content: Content) -> Markup:
    """Escape all that is not Markup. The result is ASCII, so no encoding on the way to the reader can spoil it."""
    if isinstance(content, Markup):
        return content
    if isinstance(content, str):
        return Markup(html.escape(visible(content)).encode("ascii", "xmlcharrefreplace").decode("ascii"))
    return Markup("".join(map(join, content)))


def tag(element: str, /, *content: Content, **attributes: object) -> Markup:
    """An element. `element` may carry classes, as in "p.note"; `data_x` stands for the attribute `data-x`."""
    name, *classes = element.split(".")
    pairs = {**({"class": " ".join(classes)} if classes else {}), **attributes}
    listed = "".join(f' {key.replace("_", "-")}="{join(str(value))}"' for key, value in pairs.items())
    return Markup(f"<{name}{listed}>{join(content)}</{name}>")


def lines(content: Iterable[Content]) -> Markup:
    """Each part on a line of its own."""
    return Markup("\n" + "".join(f"{part}\n" for part in map(join, content) if part))
