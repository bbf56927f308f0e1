"""The Language Server Protocol, on pygls."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable
from contextlib import closing
from typing import Any, TypeVar

from lsprotocol import types
from pygls import uris
from pygls.lsp.server import LanguageServer

from shadergen import __version__
from shadergen.diagnostics import BuildError, Diagnostic, Location
from shadergen.editor import answers
from shadergen.editor.checks import check_first
from shadergen.editor.context import Document, NoProject
from shadergen.editor.marks import Marks, for_the_editor
from shadergen.editor.session import EditorSession
from shadergen.inputs.discovery import is_source
from shadergen.model.names import OWNED_LIST

T = TypeVar("T")
SHOW_VARIANT = "shadergen.showVariant"
_PAUSE_SECONDS = 0.3  # of typing, before the whole project is checked
_KINDS = {
    "parameter": types.CompletionItemKind.Variable,
    "variable": types.CompletionItemKind.Constant,
    "helper": types.CompletionItemKind.Function,
}


def _path_of(uri: str) -> str:
    folder, name = os.path.split(uris.to_fs_path(uri) or "")
    return os.path.join(os.path.realpath(folder), name)


def _is_rendered(folder: str) -> bool:
    in_an_output = os.path.exists(os.path.join(folder, os.pardir, OWNED_LIST))
    return in_an_output or os.path.basename(folder) == answers.RENDERED


class EditorServer(LanguageServer):
    def __init__(self) -> None:
        super().__init__("shadergen", __version__)
        self.session, self.marks = EditorSession(), Marks()
        self.flags: dict[str, Any] = {}
        self._waiting: list[str] = []  # the documents to check; the first is under way
        self._strays: set[str] = set()  # files of no project
        self._samples: dict[str, str] = {}  # a document of each build, though it may be closed
        self._checking: asyncio.Task[None] | None = None

    def _document(self, uri: str) -> Document | None:
        """None for a file that is no source, such as a rendered one."""
        path = _path_of(uri)
        folder, name = os.path.split(path)
        if not (os.path.isfile(path) and is_source(name)) or _is_rendered(folder):
            return None
        open_ones = self.workspace.text_documents.values()
        return Document(path, {_path_of(each.uri): each.source for each in open_ones}, self.flags)

    def check(self, uri: str) -> None:
        """It goes before those that wait. A file of another kind may matter to any that is open."""
        self._show(self.marks.of_deleted_files())
        is_own = self._document(uri) and _path_of(uri) not in self._strays
        uris = [uri] if is_own else self._all()
        self._waiting = list(dict.fromkeys([*uris, *self._waiting]))
        if self._checking:
            self._checking.cancel()
        self._checking = asyncio.ensure_future(self._check_waiting())

    def _all(self) -> list[str]:
        return [*self.workspace.text_documents, *self._samples.values()]

    async def _check_waiting(self) -> None:
        while self._waiting:
            if document := self._document(self._waiting[0]):
                try:
                    await self._check(document)
                except NoProject:  # it may still be a header of one
                    self._waiting += [] if document.path in self._strays else self._all()
                    self._strays.add(document.path)
            del self._waiting[0]

    async def _check(self, document: Document) -> None:
        try:
            first = await self.session.ask(document, check_first, self.marks.suspects())
        except NoProject:
            raise
        except BuildError as error:
            first = list(error.diagnostics)
        except Exception:  # a compiler's library has crashed or hung; the build says for whom
            first = []
        self._show(self.marks.replace(document.path, first))
        self.session.renew()
        await asyncio.sleep(_PAUSE_SECONDS)
        try:
            project, found = await self.session.check_all(document)
        except Exception as error:
            project, found = "", [*first, Diagnostic(f"the check failed: {error}")]
        self._samples[project or document.path] = self.uri_of(document.path)
        self._show(self.marks.replace(document.path, found, project))

    def _show(self, by_file: dict[str, list[Diagnostic]]) -> None:
        codec = self.workspace.position_codec
        for path, found in by_file.items():
            marks = [for_the_editor(each, codec) for each in found]
            published = types.PublishDiagnosticsParams(self.uri_of(path), marks)
            self.text_document_publish_diagnostics(published)

    def uri_of(self, path: str) -> str:
        """As the editor spells it, if it has the file open."""
        known = (each.uri for each in self.workspace.text_documents.values())
        return next((uri for uri in known if _path_of(uri) == path), uris.from_fs_path(path) or "")

    async def ask(self, uri: str, function: Callable[..., T], *more: Any) -> T | None:
        """None if the project is too broken, which its marks already say."""
        document = self._document(uri)
        try:
            return await self.session.ask(document, function, *more) if document else None
        except (BuildError, NoProject, OSError):
            return None

    async def ask_at(self, asked: Any, function: Callable[..., T]) -> T | None:
        uri = asked.text_document.uri
        lines = self.workspace.get_text_document(uri).lines
        at = self.workspace.position_codec.position_from_client_units(lines, asked.position)
        return await self.ask(uri, function, at.line, at.character)


def _initialize(ls: EditorServer, params: types.InitializeParams) -> None:
    if isinstance(params.initialization_options, dict):
        ls.flags = params.initialization_options


async def _hover(ls: EditorServer, params: types.HoverParams) -> types.Hover | None:
    text = await ls.ask_at(params, answers.hover)
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text)) if text else None


async def _definition(ls: EditorServer, params: types.DefinitionParams) -> list[types.Location]:
    def located(where: Location) -> types.Location:
        start = types.Position(where.line - 1, max(where.column - 1, 0))
        return types.Location(ls.uri_of(where.path), types.Range(start, start))

    return list(map(located, await ls.ask_at(params, answers.definitions) or ()))


async def _complete(ls: EditorServer, params: types.CompletionParams) -> list[types.CompletionItem]:
    found = await ls.ask(params.text_document.uri, answers.completions) or {}
    return [types.CompletionItem(name, kind=_KINDS[k], detail=k) for name, k in found.items()]


async def _actions(ls: EditorServer, params: types.CodeActionParams) -> list[types.Command]:
    uri = params.text_document.uri
    names = await ls.ask(uri, answers.variant_names) or ()
    return [types.Command(f"Show {name}", SHOW_VARIANT, arguments=[uri, name]) for name in names]


async def _show_variant(ls: EditorServer, *arguments: Any) -> str | None:
    """Of a document's URI, and perhaps a variant's name."""
    uri, name = (*arguments, "")[:2]
    if not (written := await ls.ask(uri, answers.write_variant, name)):
        problem = f"shadergen cannot render {name or 'a variant'} of this file"
        ls.window_show_message(types.ShowMessageParams(types.MessageType.Error, problem))
        return None
    window = ls.client_capabilities.window
    if window and window.show_document and window.show_document.support:
        ls.window_show_document(types.ShowDocumentParams(ls.uri_of(written[1]), take_focus=True))
    else:
        ls.window_show_message(types.ShowMessageParams(types.MessageType.Info, written[1]))
    return written[0]


def serve() -> None:
    server = EditorServer()
    server.feature(types.INITIALIZE)(_initialize)
    for event in ("didOpen", "didChange", "didSave", "didClose"):
        server.feature(f"textDocument/{event}")(
            lambda ls, params: ls.check(params.text_document.uri)
        )
    server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)(lambda ls, params: ls.check(""))
    server.feature(types.TEXT_DOCUMENT_HOVER)(_hover)
    server.feature(types.TEXT_DOCUMENT_DEFINITION)(_definition)
    triggers = types.CompletionOptions(trigger_characters=["$", "{"])
    server.feature(types.TEXT_DOCUMENT_COMPLETION, triggers)(_complete)
    server.feature(types.TEXT_DOCUMENT_CODE_ACTION)(_actions)
    server.command(SHOW_VARIANT)(_show_variant)
    with closing(server.session):
        server.start_io()
