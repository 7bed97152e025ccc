"""The table of dialects: the model APIs that the tap answers, each known by the end of its path."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Callable, NamedTuple

from mgate.protocol.canonical import Json
from mgate.tap.dialects import anthropic, gemini, ollama, openai
from mgate.tap.dialects.terms import Ask, Inputs, Reply, Vector
from mgate.tap.wire import Message, Response, document


class Api(NamedTuple):
    """What the dialects of one maker share."""

    name: str
    error: Callable[[int, str], Json]
    #: The headers that carry a key, which stands for `{}`.
    key_headers: Mapping[str, str]
    #: What this API's base URL lacks, of the base URL of the same server's OpenAI-compatible API.
    compatible_suffix: str = ""
    #: Whether a tool's arguments are sent as JSON text, which can arrive cut short.
    arguments_as_text: bool = False

    def refuse(self, status: int, message: str) -> Response:
        # The clients of OpenAI and Anthropic would otherwise sleep and retry, and the answer would be the same.
        return document(self.error(status, message), status)._replace(headers={"x-should-retry": "false"})


class Chat(NamedTuple):
    """`ending` is how the path ends. A colon follows the model's name."""

    api: Api
    ending: str
    ask: Callable[[Json], Ask]
    answer: Callable[[Message, Json, Reply], Response]


class Embedding(NamedTuple):
    api: Api
    ending: str
    inputs: Callable[[Json], Inputs]
    answer: Callable[[Message, Json, Sequence[Vector]], Response]


_BEARER = {"Authorization": "Bearer {}"}
OPENAI = Api("OpenAI", openai.error, _BEARER, arguments_as_text=True)
ANTHROPIC = Api("Anthropic", anthropic.error, {"x-api-key": "{}", **_BEARER})
GEMINI = Api("Gemini", gemini.error, {"x-goog-api-key": "{}"}, "/openai")
OLLAMA = Api("Ollama", ollama.error, _BEARER, "/v1")

# The first row that fits is taken.
DIALECTS: Sequence[Chat | Embedding] = (
    Chat(OPENAI, "/chat/completions", openai.ask, openai.chat),
    Chat(OPENAI, "/completions", openai.ask, openai.completion),
    Chat(OPENAI, "/responses", openai.ask, openai.response),
    Chat(ANTHROPIC, "/messages", anthropic.ask, anthropic.messages),
    Chat(GEMINI, ":generateContent", gemini.ask, gemini.generate),
    Chat(GEMINI, ":streamGenerateContent", gemini.ask, gemini.generate),
    Chat(OLLAMA, "/api/chat", ollama.ask, ollama.chat),
    Chat(OLLAMA, "/api/generate", ollama.ask, ollama.generate),
    Embedding(OLLAMA, "/api/embed", ollama.inputs, ollama.embeddings),
    Embedding(OLLAMA, "/api/embeddings", ollama.inputs, ollama.embeddings),
    Embedding(OPENAI, "/embeddings", openai.inputs, openai.embeddings),
    Embedding(GEMINI, ":embedContent", gemini.inputs, gemini.embeddings),
    Embedding(GEMINI, ":batchEmbedContents", gemini.inputs, gemini.embeddings),
    Embedding(GEMINI, ":predict", gemini.instances, gemini.predictions),
)

_MODELS = ("gpt-4o-mini", "text-embedding-3-small")


def _model(name: str) -> Json:
    """One entry with the keys of every dialect, as their lists share paths."""
    return {
        "id": name,
        "name": name,
        "model": name,
        "object": "model",
        "type": "model",
        "created": 0,
        "owned_by": "mgate",
    }


def _listing(path: str) -> Json:
    listed = [_model(name) for name in _MODELS]
    return {"object": "list", "data": listed, "models": listed, "has_more": False}


# What clients ask beside a model's work: the end of the path, as a pattern, and the answer.
_SIDE_QUESTIONS: Mapping[str, Callable[[str], Json]] = {
    r"/models|/api/tags|/api/ps": _listing,
    r"/count_tokens|/input_tokens|:countTokens": lambda _: {"input_tokens": 1, "totalTokens": 1},
    r"/api/show": lambda _: {"model_info": {}, "capabilities": ["completion", "tools", "embedding"]},
    r"/api/pull": lambda _: {"status": "success"},
    r"/api/version|/health|^(?:/v1)?": lambda _: {"version": "1.0.0"},
}


def dialect_of(path: str) -> Chat | Embedding | None:
    path = path.replace("%3A", ":")
    return next((dialect for dialect in DIALECTS if path.endswith(dialect.ending)), None)


def side_answer(method: str, path: str) -> Response | None:
    """The answer to a question about the models themselves, or None if the path is no such question."""
    # After a colon stands a verb, unless the model is only looked up: Ollama's names hold one too.
    if method == "GET" and (named := re.search(r"/models/([\w./:-]+)$", path)):
        return document(_model(named[1]))
    for pattern, answer in _SIDE_QUESTIONS.items():
        if re.search(f"(?:{pattern})$", path):
            return document(answer(path))
    return None
