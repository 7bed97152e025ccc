"""The operations of an OpenAPI description, of version 2 or 3."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit

from mgate.mappings.connect import words
from mgate.mappings.connect.operations import Operation
from mgate.mappings.connect.schemas import Json, plain_schema, resolved, with_examples
from mgate.mappings.connect.words import words_of

_METHODS = {"get": "get", "post": "create", "put": "update", "patch": "update", "delete": "delete"}
_KEYS = {"path": "path", "query": "query", "header": "headers", "formData": "form"}
_FORM = "application/x-www-form-urlencoded"


class Api(NamedTuple):
    name: str
    version: str
    #: The URL or the path to which the description's paths are added.
    base: str
    operations: list[Operation]
    key_header: dict[str, str]


def api_of(document: Json, served_at: str) -> Api:
    """A relative address in the description starts from the path at which that is served."""
    info, base = document.get("info") or {}, urljoin(served_at, _base(document) or "/")
    operations = _operations(document, f"/{urlsplit(base).path.strip('/')}".rstrip("/"))
    name, version = str(info.get("title") or "openapi"), str(info.get("version") or "unknown")
    return Api(name, version, base, operations, _key_header(document))


def _operations(document: Json, prefix: str) -> list[Operation]:
    items = {path: resolved(item, document) for path, item in document["paths"].items()}
    return [
        _operation(document, prefix + path, method, {**item[method], "shared": item.get("parameters") or []})
        for path, item in items.items()
        for method in _METHODS
        if isinstance(item.get(method), dict) and re.fullmatch(r"/[^\s#]*", path)
    ]


def _base(document: Json) -> str:
    if "basePath" in document or "host" in document:
        host = f"{(document.get('schemes') or ['http'])[0]}://{document['host']}" if document.get("host") else ""
        return f"{host}{document.get('basePath', '')}"
    server = (document.get("servers") or [{}])[0]
    defaults = {name: each.get("default", "") for name, each in (server.get("variables") or {}).items()}
    return re.sub(r"\{(\w+)\}", lambda match: str(defaults.get(match[1], "")), server.get("url", ""))


def _key_header(document: Json) -> dict[str, str]:
    """The header that carries a user's key, by the description's security scheme or else by custom."""
    schemes = (document.get("components") or {}).get("securitySchemes") or document.get("securityDefinitions") or {}
    for scheme in schemes.values():
        if (
            scheme.get("type") == "apiKey"
            and scheme.get("in") == "header"
            and scheme["name"].lower() != "authorization"
        ):
            return {scheme["name"]: "{account}"}
    return {"Authorization": "Bearer {account}"}


def _operation(document: Json, path: str, method: str, given: Json) -> Operation:
    properties: Json = {}
    required: list[str] = []
    keys: dict[str, str] = {}
    for name, key, schema, is_required in _parameters(document, given):
        if name not in properties and name.lower() != "authorization":
            properties[name], keys[name] = schema, key
            required += [name] * is_required
    named = words_of(re.sub(r"\{[^}]*\}", "", path))
    description = ". ".join(filter(None, (str(given.get(key) or "") for key in ("summary", "description"))))
    # A path that names an action says more than its method does, unless that is DELETE.
    if method == "delete" or (words.ACTIONS.isdisjoint(named) and method != "post"):
        named.append(_METHODS[method])
    elif words.ACTIONS.isdisjoint(named):
        # A POST may do anything. To a collection, it adds.
        to_collection = path.rstrip("/").endswith(("s", "batch", "bulk")) or words.MEMORY.intersection(named[-1:])
        named += words.action_in(description) or [_METHODS[method]] * bool(to_collection)
    # /users/{id}/notes is about notes.
    owners = words_of(" ".join(re.findall(r"([\w-]+)/\{[^}]*\}(?=/.)", path)))
    named = [word for word in named if word not in owners or word not in words.USER | words.SCOPE]
    schema = with_examples({"type": "object", "properties": properties, "required": required}, description)
    request = _request(method, path, keys, "requestBody" in given)
    is_outward = words.is_unsafe(words_of(str(given.get("operationId"))), "", [])
    return Operation(f"{method.upper()} {path}", named, description, schema, request, is_outward=is_outward)


def _parameters(document: Json, given: Json) -> Iterator[tuple[str, str, Json, bool]]:
    """The name of each, the key of a call under which it is sent, its schema, and whether it is required."""
    bodies = []
    for each in (resolved(each, document) for each in (*(given.get("parameters") or ()), *given["shared"])):
        schema = {"description": each.get("description", ""), **plain_schema(each.get("schema", each), document)}
        if each.get("in") == "body":
            bodies.append(("body", schema))
        elif each.get("in") in _KEYS:
            yield each["name"], _KEYS[each["in"]], schema, bool(each.get("required")) or each["in"] == "path"
    content = resolved(given.get("requestBody"), document).get("content") or {}
    for kind in [kind for kind in content if "json" in kind or kind == _FORM][:1]:
        bodies.append(("form" if kind == _FORM else "body", plain_schema(content[kind].get("schema"), document)))
    for key, body in bodies:
        for name, schema in body.get("properties", {}).items():
            yield name, key, schema, name in body["required"]


def _request(method: str, path: str, keys: dict[str, str], has_body: bool) -> Callable[[Json], Json]:
    def request(arguments: Json) -> Json:
        filled = re.sub(r"\{([^}]*)\}", lambda match: str(arguments.get(match[1], "")), path)
        call: Json = {"method": method.upper(), "path": filled}
        for name, value in arguments.items():
            if keys.get(name, "body") != "path":
                call.setdefault(keys.get(name, "body"), {})[name] = str(value) if keys.get(name) == "headers" else value
        return {**call, "body": {}} if has_body and not {"body", "form"} & set(call) else call

    return request
