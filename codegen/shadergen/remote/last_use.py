"""What the remote cache gave to the last build that asked it, kept locally for `doctor`."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from shadergen.diagnostics import Diagnostic, without_credentials
from shadergen.model.result import Traffic
from shadergen.model.settings import Settings
from shadergen.storage import digest, read_or_none, seal, unseal, write_atomically


def _path(settings: Settings) -> Path:
    return settings.cache_dir / "builds" / digest(without_credentials(settings.remote_cache))


def save_last_use(settings: Settings, traffic: Traffic, warning: Diagnostic | None) -> None:
    use = {**traffic._asdict(), "warning": warning and warning.message}
    with suppress(OSError):
        write_atomically(_path(settings), seal(json.dumps(use).encode()))


def load_last_use(settings: Settings) -> Any:
    return json.loads(unseal(read_or_none(_path(settings))) or "null")
