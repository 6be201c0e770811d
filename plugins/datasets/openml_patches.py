"""What OpenML's client has no setting for. The patches hold only while it fetches for the harness."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from typing import Any

import harness

SILENCE_SECONDS = 60
_WEB_PAGE = re.compile(rb"\s*(<\?xml[^>]*>\s*)?<(!doctype html|html)", re.IGNORECASE)
_INTEGER_ATTRIBUTE = re.compile(r"^(\s*@attribute\s.*\s)integer\s*$", re.IGNORECASE)


@contextlib.contextmanager
def applied() -> Iterator[None]:
    from unittest import mock

    import arff
    import requests
    import urllib3

    urlopen, get, decode = urllib3.HTTPConnectionPool.urlopen, requests.Session.get, arff.ArffDecoder.decode

    def urlopen_with_timeout(*arguments: Any, **keywords: Any) -> Any:
        """The client would wait for ever for a reply, and half an hour for a Parquet file."""
        keywords["timeout"] = SILENCE_SECONDS
        keywords.setdefault("retries", 1)
        return urlopen(*arguments, **keywords)

    def get_no_web_page(session: Any, url: str, **keywords: Any) -> Any:
        """The client would take a proxy's page for the reply, and might keep it in the cache."""
        response = get(session, url, **keywords)
        if _WEB_PAGE.match(response.content):
            raise harness.UsageError(
                f"Unexpected server error: {url} gave a web page (status {response.status_code}). Try again later."
            )
        return response

    def decode_integers_as_numbers(decoder: Any, lines: Iterable[str], **keywords: Any) -> Any:
        """In ARFF `integer` means numeric, but the library would cut 0.5 to 0."""
        return decode(decoder, (_INTEGER_ATTRIBUTE.sub(r"\1numeric", line) for line in lines), **keywords)

    with (
        mock.patch.object(urllib3.HTTPConnectionPool, "urlopen", urlopen_with_timeout),
        mock.patch.object(requests.Session, "get", get_no_web_page),
        mock.patch.object(arff.ArffDecoder, "decode", decode_integers_as_numbers),
    ):
        yield
