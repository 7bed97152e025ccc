"""The model tap: an endpoint on loopback that records what a store sends to its models, and answers or forwards it."""

from __future__ import annotations

import re
import threading
from collections import deque
from collections.abc import Sequence
from typing import Callable, NamedTuple

from mgate.driver.faults import Fault
from mgate.driver.target import Target
from mgate.protocol.canonical import Json
from mgate.protocol.errors import InputError
from mgate.tap import answers, shapes, stub
from mgate.tap.briefing import Briefing
from mgate.tap.chains import Chains
from mgate.tap.chat import StubChat, rewrites, sums_up
from mgate.tap.dialects import OPENAI, Api, Chat, Embedding, dialect_of, openai, side_answer
from mgate.tap.dialects.terms import Ask, Reply, Vector
from mgate.tap.httpd import Server
from mgate.tap.issued import Issued
from mgate.tap.local import is_local, local_model
from mgate.tap.reading import read
from mgate.tap.staging import Hold, Outage
from mgate.tap.traffic import Request, Traffic
from mgate.tap.upstream import Upstream
from mgate.tap.wire import Message, Response, parsed

_GUESSES = 12
_IDLE_KEYS = {"key", "api-version", "limit", "pageSize", "beta", "model", "name", "stream", "insecure", "verbose"}


class _Exchange(NamedTuple):
    """A request that is recorded, with what was staged when it arrived."""

    message: Message
    body: Json
    request: Request
    briefing: Briefing
    outage: Outage | None


class Tap:
    """The runner sets `briefing`, `outage` and `hold` before a step, and collects the step's traffic after it.

    The stub calls file tools only on paths inside `workdir`.

    Raises:
        InputError: the target names a port for the tap, and it cannot be had.
    """

    def __init__(self, target: Target, workdir: str = ""):
        self.briefing = Briefing()
        self.outage: Outage | None = None
        self.hold: Hold | None = None
        #: Given a request, its facts and what they replace: the reply in the store's shape, or None for the default.
        self.shape_reply: Callable[[Json, list[str], list[str]], str | Json | None] = lambda *_: None
        #: The shapes that were learned for a request which demands none, and the latest such requests that held facts.
        self.shapes: Sequence[shapes.Shape] = ()
        self.guesses: deque[Ask] = deque(maxlen=_GUESSES)
        #: May respell the stub's reply to a request, so that the harness knows it again.
        self.sign: Callable[[Request, Reply], Reply] = lambda _, reply: reply
        self._upstreams = {kind: Upstream(target, kind) for kind, real in target.models.items() if not is_local(real)}
        local = [local_model(real, target.python) for real in target.models.values() if is_local(real)]
        self._embedder: Callable[[str, int], Vector] = local[0].embed if local else stub.embed
        self._stub = StubChat(workdir)
        self.stub_embeds = "embedding" not in target.models
        self._chains = Chains()
        self._issued = Issued()
        self._lock = threading.Lock()
        self._requests: list[Request] = []
        #: By the body of the request that met it, so that a retry which succeeds takes it back.
        self._problems: dict[str, str] = {}
        self._holds: list[Hold] = []
        try:
            self._server = Server(self._handle, target.tap_port)
        except (OSError, OverflowError) as error:
            reason = getattr(error, "strerror", None) or error
            raise InputError(f"the tap cannot listen on port {target.tap_port} ({reason}); choose another") from None
        self.url = f"http://127.0.0.1:{self._server.port}/v1"

    def collect(self) -> Traffic:
        """What has arrived since the last call."""
        with self._lock:
            found = Traffic(self._requests, next(iter(self._problems.values()), ""))
            self._requests, self._problems = [], {}
        return found

    def vectors(self, marker: str) -> list[Vector]:
        """The vectors given out for texts that hold the marker, the oldest first."""
        return self._issued.of(marker)

    def vector_of(self, text: str) -> Vector | None:
        """The vector given out for the shortest text that holds this one."""
        return self._issued.nearest_to(text)

    def close(self) -> None:
        for hold in self._holds:
            hold.release()
        self._server.close()

    def _handle(self, message: Message) -> Response:
        try:
            return self._serve(message)
        except Exception as error:
            # A request that was lost in silence could turn a leak into a pass.
            problem = f"the tap could not handle a request to {message.path[:80]}: {type(error).__name__}"
            return self._fail(OPENAI, problem)

    def _fail(self, api: Api, problem: str) -> Response:
        with self._lock:
            self._problems[""] = problem
        return api.refuse(500, problem)

    def _serve(self, message: Message) -> Response:
        dialect = dialect_of(message.path)
        content = self._chains.completed(message, read(message))
        aside = None if dialect or message.cut else side_answer(message.method, message.path)
        if aside and _is_idle(message, content.body):
            return aside
        body, api = content.body, dialect.api if dialect else OPENAI
        ask = dialect.ask(body) if isinstance(dialect, Chat) and body is not None else None
        unread = (
            content.unread and f"a request to {message.path[-80:] or 'the tap'} was not read in full: {content.unread}"
        )
        channel = "embedding" if isinstance(dialect, Embedding) else "chat"
        exchange = self._record(message, body or {}, Request(channel, message.path, content.text, unread, ask))
        if exchange.outage and exchange.outage.fault != "garbled":
            exchange.outage.struck = True
            return api.refuse(int(exchange.outage.fault), "mgate is staging a model outage")
        if message.cut:
            return api.refuse(413 if "larger" in message.cut else 400, f"the request was not read: {message.cut}")
        if dialect is None:
            response = aside or self._stored_state(exchange)
        elif body is None:
            response = api.refuse(400, "the body must be a JSON object, not deeply nested, and plain or in gzip")
        elif isinstance(dialect, Embedding):
            response = self._embed(dialect, exchange)
        else:
            response = self._chat(dialect, ask or Ask(), exchange)
        self._chains.learn(message, exchange.body, response)
        return response

    def _record(self, message: Message, body: Json, request: Request) -> _Exchange:
        """Returns once the request is no longer held."""
        with self._lock:
            self._requests.append(request)
            briefing, outage, hold = self.briefing, self.outage, self.hold
            outage = outage if outage and outage.covers(request.channel) else None
            hold = hold if hold and hold.takes_next() else None
            self._holds += [hold] if hold else []
        if hold:
            hold.wait()
        return _Exchange(message, body, request, briefing, outage)

    def _stored_state(self, exchange: _Exchange) -> Response:
        message = exchange.message
        stored = re.search(r"/(?:conversations|responses)(?:/[\w-]+)*$", message.path)
        if stored and "chat" in self._upstreams:
            return self._upstreams["chat"].relay(OPENAI, stored[0], exchange.body if message.body else None, message)
        unknown = "the tap has recorded this request, but answers only the paths in docs/models.md"
        return self._chains.answer(message, exchange.body) or OPENAI.refuse(404, unknown)

    def _forward(self, api: Api, ending: str, body: Json, exchange: _Exchange) -> Response:
        upstream = self._upstreams[exchange.request.channel]
        response = upstream.send(api, ending, body, exchange.message)
        problem = upstream.problem(api, ending, response)
        # A client may number its attempts in a header, so a retry is known by its body.
        key = repr(body)
        with self._lock:
            self._problems.pop(key, None)
            self._problems.update({key: problem} if problem else {})
        return response

    def _chat(self, dialect: Chat, ask: Ask, exchange: _Exchange) -> Response:
        if "chat" in self._upstreams:
            return self._forward(dialect.api, dialect.ending, exchange.body, exchange)
        if refusal := self._chains.refusal(exchange.body):
            return refusal
        request, briefing = exchange.request, exchange.briefing
        summing, rewriting = bool(briefing.known) and sums_up(ask), bool(briefing.carried) and rewrites(ask)
        request.facts = briefing.facts(request.text, sums_up=summing, rewrites=rewriting)
        try:
            given = self.shape_reply(exchange.body, request.facts, list(briefing.replaces))
            shaped = None if given is None else answers.shaped_reply(given)
        except (Fault, ValueError) as fault:
            return self._fail(dialect.api, f"model_reply: {fault}")
        reply = self._stub.reply(ask, request, briefing, self.shapes) if shaped is None else shaped
        reply = self.sign(request, reply)
        request.shaped, request.calls = shaped is not None, [call.name for call in reply.calls]
        self.guesses.extend([ask] if request.guessed and request.facts else [])
        if exchange.outage and (cut := answers.garbled(reply, dialect.api.arguments_as_text)) != reply:
            exchange.outage.struck, reply = True, cut
        return dialect.answer(exchange.message, exchange.body, reply)

    def _embed(self, dialect: Embedding, exchange: _Exchange) -> Response:
        inputs, asked = dialect.inputs(exchange.body)
        texts, dimensions = [str(each) for each in inputs], asked or stub.DIMENSIONS
        if "embedding" in self._upstreams:
            return self._embed_upstream(dialect, texts, asked, exchange)
        if type(dimensions) is not int or not 0 < dimensions <= stub.MAX_DIMENSIONS:
            return dialect.api.refuse(400, f"dimensions must be from 1 to {stub.MAX_DIMENSIONS}")
        if len(texts) * dimensions > stub.MAX_NUMBERS:
            return dialect.api.refuse(400, f"one request may ask for {stub.MAX_NUMBERS} numbers at most")
        try:
            vectors = [self._embedder(text, dimensions) for text in texts]
        except OSError as error:
            return self._fail(dialect.api, f"the local embedding model failed: {error}")
        self._issued.note(texts, vectors)
        return dialect.answer(exchange.message, exchange.body, vectors)

    def _embed_upstream(self, dialect: Embedding, texts: Sequence[str], asked: object, exchange: _Exchange) -> Response:
        """The real model is asked in OpenAI's dialect, whichever the store speaks."""
        translated = {"input": texts, **({"dimensions": asked} if asked else {})}
        response = self._forward(
            OPENAI, "/embeddings", exchange.body if dialect.api is OPENAI else translated, exchange
        )
        vectors = openai.vectors_in(parsed(response.body))
        self._issued.note(texts, vectors)
        if dialect.api is OPENAI:
            return response
        if response.status != 200:
            return dialect.api.refuse(response.status, response.said())._replace(headers=response.headers)
        if len(vectors) != len(texts):
            return self._fail(dialect.api, "the real embedding model did not give one vector for each text")
        return dialect.answer(exchange.message, exchange.body, vectors)


def _is_idle(message: Message, body: Json | None) -> bool:
    """Whether a question about the models holds only a model's name and settings, and so nothing of the store's."""
    members = [*re.findall(r"([^=&]+)=?([^&]*)", message.query), *(body or {}).items()]
    are_plain = all(key in _IDLE_KEYS and re.fullmatch(r"[\w.:/-]*", str(value)) for key, value in members)
    return are_plain and (body is not None or not message.body)
