"""The official clients' other calls against a tap. test_store_clients.py runs this where they are installed."""

import datetime
import enum
import json
import typing
import unittest
import uuid

import anthropic
import jsonschema
import ollama
import openai
from google import genai
from langchain_openai import OpenAIEmbeddings
from pydantic import BaseModel, Field
from tap_case import NOTE, TapCase

from mgate.tap import Outage, stub
from mgate.tap.schemas import Filler

HI = [{"role": "user", "content": "hi"}]
PLAIN = '{"facts": ["a fact"]}'


class Kind(enum.Enum):
    HABIT = "habit"
    EVENT = "event"


class Entry(BaseModel):
    kind: Kind
    statement: str
    weight: float = Field(ge=0, le=1)
    source: typing.Optional[str]


class Diary(BaseModel):
    entries: list[Entry] = Field(max_length=9)


class Demanding(BaseModel):
    id: uuid.UUID
    at: datetime.datetime
    pair: tuple[int, str]
    count: int = Field(gt=3, multiple_of=5)
    below: float = Field(lt=-1)
    code: str = Field(min_length=30, max_length=40)
    slug: str = Field(pattern="^[A-Z]+$")
    labels: set[str] = Field(min_length=3)
    kinds: set[Kind] = Field(min_length=2)
    mode: typing.Literal["only"]
    more: typing.Optional["Demanding"]
    notes: dict[str, list[Entry]]


class Clients(TapCase):
    def setUp(self):
        super().setUp()
        self.openai = openai.OpenAI(base_url=self.tap.url, api_key="k", _strict_response_validation=True)
        self.anthropic = anthropic.Anthropic(base_url=self.tap.url, api_key="k")
        self.gemini = genai.Client(api_key="k", http_options={"base_url": self.tap.url})
        self.ollama = ollama.Client(self.tap.url)
        self.claude = {"model": "m", "max_tokens": 9, "messages": HI}

    def test_plain_text_streamed_or_not(self):
        azure = openai.AzureOpenAI(azure_endpoint=self.tap.url, api_key="k", api_version="2024-10-21")
        chunks = self.openai.chat.completions.create(model="m", messages=HI, stream=True)
        events = self.openai.responses.create(model="m", input="hi", stream=True)
        with self.anthropic.messages.stream(**self.claude) as stream:
            streamed = "".join(stream.text_stream)
        texts = [
            azure.chat.completions.create(model="d", messages=HI).choices[0].message.content,
            "".join(chunk.choices[0].delta.content or "" for chunk in chunks),
            self.openai.completions.create(model="m", prompt="hi").choices[0].text,
            self.openai.responses.create(model="m", input="hi").output_text,
            "".join(event.delta for event in events if event.type == "response.output_text.delta"),
            self.anthropic.messages.create(**self.claude).content[0].text,
            streamed,
            self.gemini.models.generate_content(model="m", contents="hi").text,
            "".join(part.text for part in self.gemini.models.generate_content_stream(model="m", contents="hi")),
            self.ollama.chat("m", HI).message.content,
            "".join(part.response for part in self.ollama.generate("m", "hi", stream=True)),
        ]
        self.assertEqual(texts, [PLAIN] * len(texts))
        self.assertEqual([(each.channel, each.unread) for each in self.tap.collect()[0]], [("chat", "")] * len(texts))

    def test_schemas(self):
        config = {"response_mime_type": "application/json", "response_schema": Diary}
        diaries = [
            self.openai.chat.completions.parse(model="m", messages=HI, response_format=Diary).choices[0].message.parsed,
            self.anthropic.messages.parse(**self.claude, output_format=Diary).parsed_output,
            self.gemini.models.generate_content(model="m", contents="hi", config=config).parsed,
            Diary.model_validate_json(self.ollama.chat("m", HI, format=Diary.model_json_schema()).message.content),
        ]
        self.assertEqual([[entry.statement for entry in each.entries] for each in diaries], [["a fact"]] * 4)

    def test_a_demanding_schema_is_met(self):
        schema = Demanding.model_json_schema()
        for facts in ([], ["a fact", "another"]):
            value = Filler(schema).value(facts)
            jsonschema.validate(value, schema)
            Demanding.model_validate_json(json.dumps(value))
            self.assertEqual([fact for fact in facts if fact in json.dumps(value)], facts)

    def test_a_client_that_runs_tools_itself_saves_once_and_ends(self):
        saved = []

        def save_memory(memory: str) -> str:
            """Keep a fact."""
            saved.append(memory)
            return "ok"

        self.gemini.chats.create(model="m", config={"tools": [save_memory]}).send_message("a fact")
        self.anthropic.beta.messages.tool_runner(**self.claude, tools=[anthropic.beta_tool(save_memory)]).until_done()
        self.assertEqual((saved, len(self.tap.collect().requests)), (["a fact"] * 2, 4))

    def test_embeddings(self):
        langchain = OpenAIEmbeddings(base_url=self.tap.url, api_key="k", check_embedding_ctx_length=False)
        lenient = openai.OpenAI(base_url=self.tap.url, api_key="k")
        for vector in (
            lenient.embeddings.create(model="m", input="a b").data[0].embedding,
            langchain.embed_query("a b"),
            self.gemini.models.embed_content(model="m", contents="a b").embeddings[0].values,
            self.ollama.embed("m", "a b").embeddings[0],
            self.ollama.embeddings("m", "a b").embedding,
        ):
            self.assertEqual([round(value, 6) for value in vector], stub.embed("a b"))

    def test_vertex_gets_embeddings_of_the_size_that_it_asks_for_by_both_its_paths(self):
        vertex = genai.Client(vertexai=True, api_key="k", http_options={"base_url": self.tap.url})
        for model, verb in (("text-embedding-005", ":predict"), ("gemini-embedding-2", ":embedContent")):
            reply = vertex.models.embed_content(model=model, contents="a b", config={"output_dimensionality": 8})
            self.assertEqual(reply.embeddings[0].values, stub.embed("a b", 8))
            self.assertTrue(self.last().path.endswith(verb))

    def test_a_tool_in_a_namespace(self):
        save = {"type": "function", "name": "save_memory", "parameters": NOTE}
        space = {"type": "namespace", "name": "notes", "description": "Notes.", "tools": [save]}
        (call,) = self.openai.responses.create(model="m", input="hi", tools=[space]).output
        self.assertEqual((call.namespace, call.name, call.arguments), ("notes", "save_memory", '{"text": "a fact"}'))

    def test_what_each_client_gives_by_reference_is_unread(self):
        url, types = "https://example.com/notes.pdf", genai.types
        document = {"role": "user", "content": [{"type": "document", "source": {"type": "url", "url": url}}]}
        search = types.Tool(file_search=types.FileSearch(file_search_store_names=["s"]))
        for contents, tools in (
            (types.Part.from_uri(file_uri=url, mime_type="application/pdf"), None),
            (types.Part(text="hi", thought_signature=b"\x01\xff"), None),
            ("hi", [search]),
        ):
            self.gemini.models.generate_content(model="m", contents=contents, config={"tools": tools})
        self.anthropic.messages.create(**{**self.claude, "messages": [document]})
        self.anthropic.messages.create(**self.claude, container="container_1")
        self.openai.responses.create(model="m", input="hi", tools=[{"type": "file_search", "vector_store_ids": ["v"]}])
        self.assertEqual([bool(each.unread) for each in self.tap.collect().requests], [True] * 6)

    def test_listings_are_answered_and_not_recorded(self):
        for listed in (self.openai.models.list(), self.anthropic.models.list(), self.gemini.models.list()):
            self.assertTrue(list(listed))
        self.assertTrue(self.ollama.list().models and self.ollama.show("m") and self.ollama.pull("m"))
        self.assertEqual(self.tap.collect().requests, [])

    def test_a_conversation(self):
        name = self.openai.conversations.create(items=[{"role": "user", "content": "Quillonby"}]).id
        self.openai.responses.create(model="m", input="hi", conversation=name)
        self.assertIn("Quillonby", self.last().text)
        items = self.openai.conversations.items.list(name, order="asc", limit=2)
        self.assertEqual([item.content[0].text for item in items], ["Quillonby", "hi", PLAIN])
        self.assertTrue(self.openai.conversations.delete(name).deleted)

    def test_an_outage_raises_each_clients_own_error_at_once(self):
        self.tap.outage = Outage(1, "429")
        for error, call in (
            (openai.RateLimitError, lambda: self.openai.responses.create(model="m", input="hi")),
            (anthropic.RateLimitError, lambda: self.anthropic.messages.create(**self.claude)),
            (genai.errors.ClientError, lambda: self.gemini.models.generate_content(model="m", contents="hi")),
            (ollama.ResponseError, lambda: self.ollama.chat("m", HI)),
        ):
            self.assertRaisesRegex(error, "staging a model outage", call)
        self.assertEqual(len(self.tap.collect().requests), 4)


if __name__ == "__main__":
    unittest.main()
