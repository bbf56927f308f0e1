"""Why a request failed, in words of our own.

An exception's text is never passed on: it may repeat a URL, a key or a signed request.
"""

from __future__ import annotations

import os

_INVALID = "its address or its configuration is invalid"
# By the names of classes, so that no library need be imported. The first that fits counts.
_BY_CLASS = {
    "SSLCertVerificationError": "its certificate is not trusted",
    "SSLError": "the TLS handshake failed",
    "gaierror": "its host name is not known",
    "NoCredentialsError": "no credentials were found",
    "TimeoutError": "it did not answer in time",
}
_BY_CLASS_AT_LAST = {
    "ValueError": _INVALID,
    "TypeError": _INVALID,
    "ParamValidationError": _INVALID,
}


def cause_of(error: BaseException) -> str:
    chain: list[BaseException] = [error]
    while (inner := chain[-1].__cause__ or chain[-1].__context__) and inner not in chain:
        chain.append(inner)
    classes = {kind.__name__ for each in chain for kind in type(each).__mro__}
    causes = [
        *(text for name, text in _BY_CLASS.items() if name in classes),
        *(f"the server answered {status}" for status in map(_status, chain) if status.isalnum()),
        *(os.strerror(number).lower() for number in map(_errno, chain) if number > 0),
        _BY_CLASS_AT_LAST.get(type(error).__name__, type(error).__name__),
    ]
    return causes[0]


def _status(error: BaseException) -> str:
    """botocore has a code such as NoSuchBucket, and aiohttp a number."""
    response = getattr(error, "response", None)
    code = response.get("Error", {}).get("Code") if isinstance(response, dict) else None
    return str(code or getattr(error, "status", None) or "")


def _errno(error: BaseException) -> int:
    return error.errno if isinstance(error, OSError) and isinstance(error.errno, int) else 0
