"""Calling a language model through an OpenAI-compatible endpoint. No redirect is followed, and no proxy is asked."""

import http.client
import time
from contextlib import closing
from http import HTTPStatus
from typing import TypeVar
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from abhi.errors import WaggleError
from abhi.remote.http_client import checked_url

T = TypeVar("T", bound=Struct)

_ANSWER_TOKENS = 800
_RESPONSE_BYTES = 1024 * 1024
_UNFIT_REQUEST = (HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)


class EndpointUnavailableError(WaggleError):
    """The endpoint gave no completion. The same request may be made again later."""


class RequestRefusedError(EndpointUnavailableError):
    """The endpoint will not take this request, which may be too long for its model."""


class ModelTimeoutError(EndpointUnavailableError):
    """The endpoint took too long over this request."""


class _Message(Struct):
    content: str | None = None


class _Choice(Struct):
    message: _Message


class _Completion(Struct):
    choices: list[_Choice]


class LanguageModel:
    """A model behind an endpoint such as `http://localhost:11434/v1`. Plain HTTP is accepted only on loopback."""

    def __init__(self, url: str, name: str, *, api_key: str = "", timeout: float = 120) -> None:
        if not name.strip():
            raise WaggleError("the language model has no name", "set WAGGLE_LLM_MODEL")
        if not (api_key.isascii() and api_key.isprintable()):
            raise WaggleError("the language model's key has a character that no key has")
        self.url, self.name, self.timeout = checked_url(url).removesuffix("/chat/completions"), name.strip(), timeout
        self.completions = 0  # how many it has given
        self._headers = {"Content-Type": "application/json"} | (
            {"Authorization": f"Bearer {api_key}"} if api_key else {}
        )

    def ask(self, instructions: str, data: dict[str, str], shape: type[T]) -> T | None:
        """The model's answer, or None if that is not JSON of this shape. Users' text goes only in `data`."""
        request = {
            "model": self.name,
            "messages": [
                {"role": "system", "content": instructions},
                # With `<` escaped, no text can spell a token that ends the message, such as <|im_end|>.
                {"role": "user", "content": msgspec.json.encode(data).decode().replace("<", "\\u003c")},
            ],
            "response_format": {"type": "json_schema", "json_schema": {"name": "answer", "schema": _schema(shape)}},
            "temperature": 0,
            "max_tokens": _ANSWER_TOKENS,
        }
        try:
            choices = msgspec.json.decode(self._post(msgspec.json.encode(request)), type=_Completion).choices
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            raise EndpointUnavailableError(
                f"{self.url} did not answer with a chat completion", "check its address"
            ) from None
        self.completions += 1
        text = (choices[0].message.content or "" if choices else "").rpartition("</think>")[2]
        try:
            return msgspec.json.decode(text[text.find("{") : text.rfind("}") + 1], type=shape)
        except (msgspec.DecodeError, RecursionError):
            return None

    def _post(self, body: bytes) -> bytes:
        parts, deadline, data = urlsplit(self.url), time.monotonic() + self.timeout, b""
        kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
        try:
            with closing(kind(parts.netloc, timeout=self.timeout)) as connection:
                connection.request("POST", f"{parts.path}/chat/completions", body, self._headers)
                response = connection.getresponse()
                while len(data) <= _RESPONSE_BYTES and (part := response.read1(_RESPONSE_BYTES)):
                    data += part
                    if time.monotonic() > deadline:
                        raise TimeoutError("timed out")
        except (OSError, http.client.HTTPException) as error:
            cause = error if isinstance(error, OSError) else type(error).__name__
            raise (ModelTimeoutError if isinstance(error, TimeoutError) else EndpointUnavailableError)(
                f"no answer from the language model at {self.url}: {cause}", "start it, or raise WAGGLE_LLM_TIMEOUT"
            ) from None
        if response.status != HTTPStatus.OK:  # its body may repeat the request, so no message quotes it
            failure = RequestRefusedError if response.status in _UNFIT_REQUEST else EndpointUnavailableError
            raise failure(
                f"the language model at {self.url} answered with the status {response.status}",
                "check its name, its key, and that the address ends in /v1",
            )
        return data


def _schema(shape: type[Struct]) -> dict[str, object]:
    """The JSON schema of a shape, with an object at its root."""
    definitions = msgspec.json.schema(shape)["$defs"]
    return dict(definitions.pop(shape.__name__), **({"$defs": definitions} if definitions else {}))
