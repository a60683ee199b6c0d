"""Requests to an OpenAI-compatible server: the key, the retries, and what each status means."""

import os
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from tefspan.errors import InputError

KEY_VARIABLE = "TEFSPAN_API_KEY"
AT_ONCE = 8  # requests
RETRIES = 6
BACKOFF = 1.0  # seconds, doubled with each retry
_NO_CREDIT = "The account is out of credit. Add some, and run the job again to resume."
_BUSY = (408, 429, 500, 502, 503, 504)


class Refused(InputError):
    """The server understood the request and will not do it. `reason` is its own text."""

    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message)
        self.reason = reason


class _Retry(Retry):
    def increment(self, *given: Any, **options: Any) -> Any:
        """OpenAI gives an empty account the status of a rate limit, though no wait will mend it."""
        response = options.get("response")
        if response is not None and response.status == 429 and b"insufficient_quota" in response.data:
            raise InputError(_NO_CREDIT)
        return super().increment(*given, **options)

    def parse_retry_after(self, retry_after: str) -> float:
        """Against the standard, some servers send a fraction."""
        if re.fullmatch(r"\d+\.\d+", retry_after):
            return float(retry_after)
        return super().parse_retry_after(retry_after)


class Connection:
    def __init__(self, base_url: str) -> None:
        address = urlsplit(base_url)
        if address.scheme not in ("http", "https") or not address.netloc:
            raise InputError("The base URL must look like http://localhost:8000/v1.")
        self._query = dict(parse_qsl(address.query, keep_blank_values=True))
        if "@" in address.netloc or set(self._query) - {"api-version"}:
            raise InputError(
                f"The base URL must hold no password, and no query but api-version. Put a key in {KEY_VARIABLE}."
            )
        self.url = address._replace(query="", fragment="").geturl().rstrip("/")
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not re.fullmatch(r"[!-~]*", self._key):
            raise InputError(f"{KEY_VARIABLE} holds a space or a character that no key has.")
        retry = _Retry(
            total=RETRIES,
            connect=2,
            backoff_factor=BACKOFF,
            allowed_methods=None,
            status_forcelist=_BUSY,
            raise_on_status=False,
        )
        self._session = requests.Session()
        self._session.mount(f"{address.scheme}://", HTTPAdapter(pool_maxsize=AT_ONCE, max_retries=retry))
        if self._key:
            self._session.headers["Authorization"] = f"Bearer {self._key}"
        if self._key and self._query:  # Azure's addresses, which take the key under another name
            self._session.headers["api-key"] = self._key

    def call(self, path: str, body: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """POST `body`, or GET if there is none, and return the reply."""
        response = self._send(path, body)
        try:
            reply = response.json()
        except ValueError:
            reply = None
        if response.status_code == 200 and isinstance(reply, dict) and not reply.get("error"):
            return reply
        raise self._error(response)

    def _send(self, path: str, body: Mapping[str, Any] | None) -> requests.Response:
        method = "POST" if body else "GET"
        try:
            return self._session.request(
                method, f"{self.url}/{path}", self._query, json=body, timeout=600, allow_redirects=False
            )
        except requests.RequestException as error:
            raise ConnectionError(f"{self.url} does not answer ({type(error).__name__}).") from None

    def _error(self, response: requests.Response) -> Exception:
        status = response.status_code
        reason = response.text.replace(self._key, "<key>") if self._key else response.text
        message = f"{self.url} answered {status}: {' '.join(reason.split())[:400]}"
        if status == 401:  # its text may quote part of the key
            return InputError(f"{self.url} answered {status}. Check the key in {KEY_VARIABLE}.")
        if status == 402:
            return InputError(f"{message} {_NO_CREDIT}")
        if status == 403:
            return InputError(message)
        if status in (400, 413, 422):
            return Refused(message, reason)
        if status >= 500 or status in _BUSY:
            return ConnectionError(f"{message} Run it again to resume.")
        return InputError(f"{message} Check the base URL and the model's name.")
