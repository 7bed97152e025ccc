"""Calls a real model. The key comes from the environment and goes nowhere else."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping

from mgate.adapters.base import Refused
from mgate.driver.target import Endpoint, Target
from mgate.protocol.canonical import Json
from mgate.protocol.errors import InputError
from mgate.stores.kit.support import is_loopback
from mgate.stores.kit.web import Site
from mgate.tap.dialects import ANTHROPIC, GEMINI, OLLAMA, OPENAI, Api
from mgate.tap.local import is_local, local_model
from mgate.tap.wire import MAX_BODY_BYTES, Message, Response, document, objects, parsed

KEY_VARIABLES = {"chat": "MGATE_MODEL_API_KEY", "embedding": "MGATE_EMBEDDINGS_API_KEY"}
_FLAGS = {"chat": "--model-url", "embedding": "--embeddings-url"}
_NOT_SERVED = (404, 405, 501)
_SENT_HEADERS = ("anthropic-version", "anthropic-beta", "openai-beta")
_RETRY_HEADERS = r"retry-after(?:-ms)?|x-should-retry|.*ratelimit.*"
# Some servers give this refusal the status 500.
_TOO_LARGE = r"(?i)too large|is too long|context (?:length|window|size)|maximum context"
_SAY_YES = [{"role": "user", "content": "Say yes."}]
_PROBES: Mapping[str, list[tuple[Api, str, Json]]] = {
    "chat": [
        (OPENAI, "/chat/completions", {"messages": _SAY_YES}),
        (OPENAI, "/responses", {"input": _SAY_YES}),
        (ANTHROPIC, "/messages", {"messages": _SAY_YES, "max_tokens": 16}),
        (GEMINI, ":generateContent", {"contents": [{"parts": [{"text": "Say yes."}]}]}),
        (OLLAMA, "/api/chat", {"messages": _SAY_YES, "stream": False}),
    ],
    "embedding": [(OPENAI, "/embeddings", {"input": ["yes"]})],
}


def check_endpoints(target: Target) -> None:
    """Raise InputError unless each real model is allowed and answers in some dialect."""
    served = {kind: endpoint for kind, endpoint in target.models.items() if not is_local(endpoint)}
    for kind, endpoint in served.items():
        flag = _FLAGS[kind]
        if not endpoint.url.startswith(("http://", "https://")) or "@" in endpoint.url:
            raise InputError(f"{flag} must be like http://HOST:PORT/v1; a key goes in {KEY_VARIABLES[kind]}")
        if not (target.allow_network or is_loopback(endpoint.url)):
            raise InputError(f"{flag} {endpoint.url} is not on loopback; pass --allow-network to reach it")
    for kind, endpoint in target.models.items():
        if kind not in served:
            local_model(endpoint, target.python)
            continue
        replies = []
        for api, ending, body in _PROBES[kind]:
            replies.append(Upstream(target, kind).send(api, ending, body))
            if replies[-1].status not in _NOT_SERVED:
                break
        reply = replies[0] if replies[-1].status in _NOT_SERVED else replies[-1]
        if reply.status != 200:
            raise InputError(
                f"{_FLAGS[kind]} gave status {reply.status}; check the URL, the model's name and "
                f"{KEY_VARIABLES[kind]}: {reply.said()}"
            )


class Upstream:
    """The real model for "chat" or for "embedding"."""

    def __init__(self, target: Target, kind: str):
        self._kind = kind
        self._endpoint: Endpoint = target.models[kind]
        self._timeout = target.timeout

    def send(self, api: Api, ending: str, body: Json, like: Message | None = None) -> Response:
        """Send a request under the real model's name. `like` is the store's own, if there is one."""
        if ending.startswith(":"):
            ending = f"/models/{self._endpoint.model.removeprefix('models/')}{ending}"
        else:
            body = {**body, "model": self._endpoint.model}
        return self.relay(api, ending, body, like)

    def relay(self, api: Api, ending: str, body: Json | None, like: Message | None) -> Response:
        """Send a request as it is. A failure to connect becomes a 502."""
        like = like or Message("POST", "", {"anthropic-version": "2023-06-01"} if api is ANTHROPIC else {}, b"")
        key = os.environ.get(KEY_VARIABLES[self._kind], "").strip()
        headers = {"Content-Type": "application/json"}
        headers.update({name: like.headers[name] for name in _SENT_HEADERS if name in like.headers})
        headers.update({name: form.format(key) for name, form in api.key_headers.items() if key})
        # The store's key is for the tap, and Azure's version for Azure's paths.
        query = "&".join(each for each in like.query.split("&") if each.partition("=")[0] not in ("key", "api-version"))
        url = self._endpoint.url.rstrip("/").removesuffix(api.compatible_suffix) + ending + (query and f"?{query}")
        try:
            reply = _fetch(
                like.method, url, headers, None if body is None else json.dumps(body).encode(), self._timeout
            )
        except (OSError, ValueError, Refused) as error:
            said = f"the {self._kind} model could not be reached: {error}"
            reply = document(api.error(502, said), 502)
        if key and reply.status != 200:
            return reply._replace(body=reply.body.replace(key.encode(), b"<redacted>"))
        return reply

    def problem(self, api: Api, ending: str, reply: Response) -> str:
        """What went wrong that no trial staged, or "". To refuse an input is the model's answer to it."""
        if reply.status == 200 and _holds_error(reply):
            return f"the real {self._kind} model broke off its reply with an error"
        if reply.status in (200, 400, 413, 422) or (reply.status == 500 and re.search(_TOO_LARGE, reply.said())):
            return ""
        if reply.status in _NOT_SERVED:
            return (
                f"the store speaks {api.name}'s API at {ending}, and {_FLAGS[self._kind]} does not (status "
                f"{reply.status}); mgate does not translate between them, so name an endpoint that speaks it"
            )
        return f"the real {self._kind} model failed with status {reply.status}"


def _holds_error(reply: Response) -> bool:
    """A stream has sent its status before it can know of an error, so the error is one of its events."""
    events = [each for line in reply.body.splitlines() for each in objects(parsed(line.removeprefix(b"data:")))]
    return any(each.get("error") or each.get("type") in ("error", "response.failed") for each in events)


def _fetch(method: str, url: str, headers: dict[str, str], body: bytes | None, timeout: float) -> Response:
    """With no patience, since whether to try again is for the store's own client to decide."""
    with Site(url, timeout=timeout, patience=0).open(method, url, headers, body) as reply:
        kept = {name: value for name, value in reply.headers.items() if re.fullmatch(_RETRY_HEADERS, name.lower())}
        content_type = reply.headers.get("Content-Type", "application/json")
        return Response(reply.status, reply.read(MAX_BODY_BYTES), content_type, kept)
