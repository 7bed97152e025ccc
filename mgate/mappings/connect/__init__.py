"""Works out the mapping of a server that mgate has never seen, by experiment. `docs/connect.md` is the guide."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mgate.adapters.base import Refused, SetupError
from mgate.mappings.adapter import MappedAdapter
from mgate.mappings.calls import CallSyntax
from mgate.mappings.connect.draft import Draft, experiment
from mgate.mappings.connect.lab import Lab, Surroundings
from mgate.mappings.connect.openapi import Api, api_of
from mgate.mappings.connect.operations import of_tools
from mgate.mappings.connect.schemas import Json
from mgate.mappings.connect.subject import is_url, started_by
from mgate.mappings.http import HttpAdapter
from mgate.mappings.language import whole_mapping
from mgate.mappings.mcp import McpAdapter
from mgate.mappings.templates import placeholders
from mgate.reading import naming, read_text
from mgate.stores.kit import web
from mgate.stores.kit.web import ServerError

__all__ = ["Draft", "Surroundings", "connect_mcp", "connect_openapi"]

_LOOPBACK = "http://127.0.0.1:{port}"
# What a description raises where it does not have the shape that its standard gives it.
_MISSHAPEN = (AttributeError, LookupError, TypeError, ValueError)


def connect_mcp(command_or_url: str, around: Surroundings) -> Draft:
    """Raises SetupError if the server cannot be reached, or may hold someone's data."""
    if is_url(command_or_url):
        keys = _running(command_or_url, around)
    else:
        keys = _installed(McpAdapter(), lambda: _started_mcp(command_or_url, around), around)
    with Lab(McpAdapter(), keys, around) as lab:
        server = lab.server()
        try:
            operations = of_tools(lab.bounded(server.tools))
        except (ServerError, *_MISSHAPEN) as error:
            raise SetupError(f"the server did not list its tools: {lab.printable(str(error))}") from None
        found, told = experiment(lab, operations, {})
    return Draft("mcp", _checked({**keys, **found}, McpAdapter.syntax), told)


def connect_openapi(
    description: str, start: str | None, around: Surroundings, parse: Callable[[str, str], Any]
) -> Draft:
    """`description` is a file or a URL. With `start` it may also be a path on the server that is started.

    `parse` is given its text and its name.
    """
    is_served = is_url(description) or bool(start and description.startswith("/") and not Path(description).is_file())
    api = None if is_served else _described(description, read_text(description), parse, "/")
    source = api.base if api else description
    origin = "/".join(re.split("[/?#]", source)[:3]) if is_url(source) else ""
    if start:
        keys = _installed(HttpAdapter(), lambda: _started(start, origin, around), around)
    else:
        keys = _running(origin, around)
    with Lab(HttpAdapter(), keys, around) as lab:
        path = description.removeprefix(origin)
        api = api or _described(description, _fetched(lab, path), parse, path)
        found, told = experiment(lab, api.operations, api.key_header)
    return Draft(
        "http", _checked({"name": api.name, "version": api.version, **keys, **found}, HttpAdapter.syntax), told
    )


def _checked(keys: Json, syntax: CallSyntax) -> Json:
    """A draft that `run` would refuse has a gap, whatever the experiments showed."""
    try:
        whole_mapping(keys, syntax)
    except SetupError as error:
        return {"drafted": True, "missing": [str(error)], **keys}
    return {"drafted": True, **keys}


def _running(url: str, around: Surroundings) -> Json:
    if not url:
        raise SetupError("the description does not say where the service runs; give its URL, or --start COMMAND")
    if not around.disposable:
        raise SetupError(
            "connect writes and erases by trial and error, so it needs a server that it starts itself; "
            "if all that this one holds is a throwaway, pass --disposable"
        )
    return {"url": url}


def _installed(adapter: MappedAdapter, look: Callable[[], Json], around: Surroundings) -> Json:
    """A package shows where it keeps its data only once npx has fetched it, so it is first started and left alone."""
    keys = look()
    if Path(keys["command"][0]).stem != "npx" or "npm_package" in keys:
        return keys
    with Lab(adapter, keys, around._replace(workdir=around.workdir / "fetching")) as lab:
        lab.server()
    return look()


def _started_mcp(command: str, around: Surroundings) -> Json:
    keys = started_by(command, around.python)
    return {**keys, "url": f"{_LOOPBACK}/mcp"} if "port" in placeholders(keys) else keys


def _started(start: str, origin: str, around: Surroundings) -> Json:
    keys = started_by(start, around.python)
    if "port" in placeholders([keys, origin]) or not origin:
        return {**keys, "env": {"PORT": "{port}", **keys["env"]}, "url": _LOOPBACK}
    if not around.disposable:
        raise SetupError("put {port} in the command, so that each gate has a server of its own; or pass --disposable")
    return {**keys, "url": origin, "disposable": False}


def _described(name: str, text: str, parse: Callable[[str, str], Any], served_at: str) -> Api:
    with naming(name):
        document = parse(text, name)
    try:
        return api_of(document, served_at)
    except _MISSHAPEN as error:
        raise SetupError(f"{name} is not an OpenAPI description: {type(error).__name__}: {error}") from None


def _fetched(lab: Lab, path: str) -> str:
    site = lab.server().site

    def fetch() -> str:
        with site.open("GET", site.url + path, {}) as response:
            if response.status >= 300:
                raise ServerError(f"it was answered with {web.status_line(response)}")
            return web.read_text(response)

    try:
        return lab.bounded(fetch)
    except (ServerError, Refused) as error:
        raise SetupError(f"cannot get the description at {path}: {error}") from None
