"""The `.glslt` dialect: sandboxed Jinja with shadergen's placeholders.

To find where a line came from, the template is rendered a second time with a mark on every line.
Only a caller that needs a location pays for that, and the text that is compiled has no marks.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from types import CodeType
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.compiler import CodeGenerator, Frame
from jinja2.sandbox import SandboxedEnvironment

from shadergen import sandbox
from shadergen.diagnostics import BuildError, Location, fault
from shadergen.inputs import placeholders
from shadergen.inputs.search import Search
from shadergen.model import sets
from shadergen.model.jobs import Text
from shadergen.model.settings import Limits
from shadergen.model.values import fresh
from shadergen.render.failures import failure
from shadergen.render.jinja_source import CLOSE, MARK, OPEN, translate


class _Undefined(jinja2.StrictUndefined):
    """Also refuses to be printed inside a list or a tuple."""

    __repr__ = jinja2.StrictUndefined._fail_with_undefined_error


class _BoundedText(list[str]):
    """Where Jinja gathers the text of a macro, or of a `set`, `call` or `filter` block."""

    def __init__(self, budget: sandbox.Budget) -> None:
        self._budget, self._size = budget, 0

    def append(self, piece: str) -> None:
        self._size += len(piece)
        self._budget.check_size(self._size)
        super().append(piece)

    def extend(self, pieces: Iterable[str]) -> None:
        for piece in pieces:
            self.append(piece)


class _CodeGenerator(CodeGenerator):
    def buffer(self, frame: Frame) -> None:
        frame.buffer = self.temporary_identifier()
        self.writeline(f"{frame.buffer} = environment.new_buffer()")


class JinjaDialect(SandboxedEnvironment):
    intercepted_binops = frozenset(("+", "*", "**"))
    code_generator_class = _CodeGenerator

    def __init__(
        self,
        search: Search,
        read: Callable[[str], str],
        limits: Limits,
        variables: Mapping[str, Any],
        marked: bool = False,
    ) -> None:
        super().__init__(
            variable_start_string=OPEN,
            variable_end_string=CLOSE,
            undefined=_Undefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            optimized=False,
            auto_reload=False,
            cache_size=-1,
            extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"],
            loader=_Loader(),
        )
        self.search = search
        self.read = read
        self.marked = marked
        # With a mark on every line, for `render` to find origins.
        self._twin = cache(lambda: JinjaDialect(search, read, limits, variables, marked=True))
        self.paths: list[str] = []
        self._used: set[jinja2.Template] = set()
        self._containers = {n: v for n, v in variables.items() if isinstance(v, (list, dict))}
        self._budget = budget = sandbox.Budget(limits)
        del self.filters["random"], self.globals["lipsum"]  # a build must be repeatable
        self.filters.update(_show=_show, _each=budget.each, _sized=self._sized)
        self.globals.update(min=min, max=max, len=len, abs=abs, range=budget.range, **variables)

    def render(self, path: str, variables: Mapping[str, Any], again: Callable[[], Any]) -> Text:
        """`again` gives the variables anew, as they were before the template changed any."""
        text = self._run(path, variables)

        @cache
        def origins() -> list[Location]:
            environment = self._twin()
            try:
                lines = environment._run(path, again()).split("\n")
            except BuildError:
                return []
            result, where = [], Location(path, 1)
            for line in lines:
                if marks := MARK.findall(line):
                    file, number = marks[-1]
                    where = Location(environment.paths[int(file)], int(number))
                result.append(where)
            return result if len(lines) == text.count("\n") + 1 else []

        def locate(line: int) -> Location:
            found = origins()
            return found[min(line, len(found)) - 1] if found else Location(path)

        return Text(text, locate)

    def join_path(self, template: str, parent: str) -> str:
        found = self.search.find(template, parent)
        if found is None:
            raise jinja2.TemplateNotFound(template, f'cannot find the template "{template}"')
        return found

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        return self._budget.apply(operator, left, right)

    def call(self, context: Any, callee: Any, /, *args: Any, **kwargs: Any) -> Any:
        self._budget.step()
        result = super().call(context, callee, *args, **kwargs)
        return sets.View(result) if type(result) in sets.VIEW_TYPES else self._sized(result)

    def _sized(self, value: Any) -> Any:
        if isinstance(value, str):
            self._budget.check_size(len(value))
        return value

    def new_buffer(self) -> _BoundedText:
        return _BoundedText(self._budget)

    def concat(self, pieces: Iterable[str]) -> str:
        """Jinja joins the text of a block with it, as for `super()`."""
        return "".join(self.bounded(pieces))

    def bounded(self, pieces: Iterable[str]) -> Iterator[str]:
        size = 0
        for piece in pieces:
            size += len(piece)
            self._budget.check_size(size)
            yield piece

    def get_template(self, *args: Any, **kwargs: Any) -> jinja2.Template:
        self._budget.step()
        template = super().get_template(*args, **kwargs)
        self._used.add(template)
        self.search.read(str(template.name))  # so that each unit notes it, not only the first
        return template

    def select_template(
        self, names: Iterable[Any], parent: str | None = None, globals: Any = None
    ) -> jinja2.Template:
        """`{% include [a, b] %}`. Jinja's own gives up when `join_path` does not find the first."""
        candidates = list(names)
        for name in candidates:
            with suppress(jinja2.TemplateNotFound):
                return self.get_template(name, parent, globals)
        listed = ", ".join(f'"{name}"' for name in candidates) or "an empty list"
        raise jinja2.TemplatesNotFound(candidates, f"cannot find any template of {listed}")

    def _run(self, path: str, variables: Mapping[str, Any]) -> str:
        self._budget.reset()
        self.globals.update(fresh(self._containers))  # an imported file may have changed them
        try:
            return self.get_template(path).render(variables)
        except jinja2.TemplateSyntaxError as error:
            raise _syntax_fault(error, path) from None
        except Exception as error:
            raise self._failure(error, path, variables) from None
        finally:
            # An imported file's variables could carry one variant's changes into the next.
            while self._used:
                self._used.pop()._module = None

    def _failure(self, error: Exception, path: str, variables: Mapping[str, Any]) -> BuildError:
        where, traceback = Location(path, 1), error.__traceback__
        while traceback:
            if (filename := traceback.tb_frame.f_code.co_filename) in self.paths:
                where = Location(filename, traceback.tb_lineno)
            traceback = traceback.tb_next
        unknown = re.fullmatch(r"'(\w+)' is undefined", str(error))
        if unknown and isinstance(error, jinja2.UndefinedError):
            if unknown[1] in variables:
                hint = "to pass the variant's variables on, end the import with `with context`"
                return fault(f"an imported file cannot see '{unknown[1]}'", where, hint)
            error = NameError(name=unknown[1])
        return failure(error, where, [*variables, *self.globals])


class _Loader(jinja2.BaseLoader):
    def load(self, environment: Any, name: str, globals: Any = None) -> jinja2.Template:
        # Without its line end, an included file's last line would run into the includer's next.
        source = environment.read(name).removesuffix("\n") + "\n"
        mark = len(environment.paths) if environment.marked else None
        environment.paths.append(name)
        key = (source, name, mark)
        if key not in _compiled:
            if len(_compiled) > 2048:
                _compiled.clear()
            _compiled[key] = _compile(environment, *key)
        template = jinja2.Template.from_code(environment, _compiled[key], globals)
        render = template.root_render_func  # an import gathers all that this gives
        template.root_render_func = lambda context: environment.bounded(render(context))
        return template


_compiled: dict[tuple[str, str, int | None], CodeType] = {}  # spares `--watch` the work


def _compile(environment: JinjaDialect, source: str, path: str, mark: int | None) -> CodeType:
    tree = environment.parse("".join(translate(source, path, mark)), path, path)

    def through(name: str, node: nodes.Node) -> nodes.Filter:
        return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)

    for loop in tree.find_all(nodes.For):
        loop.iter = through("_each", loop.iter)
    for concat in tree.find_all(nodes.Concat):
        concat.nodes = [through("_sized", part) for part in concat.nodes]
    tree.set_environment(environment)
    return environment.compile(tree, path, path)


def _show(value: Any, indent: str | None, before: str, after: str) -> str:
    if type(value) is jinja2.Undefined:  # what `a if b` gives when b is false
        return ""
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, jinja2.Undefined):
            item._fail_with_undefined_error()
    return placeholders.show(value, indent, before, after)


def _syntax_fault(error: jinja2.TemplateSyntaxError, path: str) -> BuildError:
    message = (error.message or "").replace(CLOSE, "}").replace("end of print statement", "}")
    where, hint = Location(error.filename or path, error.lineno), ""
    unclosed = re.search(r"Unexpected end of template.*needs to be closed is '(\w+)'", message)
    if unclosed:
        message = f"this {{% {unclosed[1]} %}} is never closed"
        hint = f"add {{% end{unclosed[1]} %}}"
        where = where._replace(line=_last_open(error.source or "", unclosed[1]) or where.line)
    elif "unexpected char '$'" in message:
        hint = "inside a tag or a placeholder, write a name without the $"
    return fault(message, where, hint)


def _last_open(source: str, word: str) -> int:
    opened: list[int] = []
    for tag in re.finditer(rf"\{{%[-+]?\s*(end)?{word}\b", source):
        if not tag[1]:
            opened.append(source.count("\n", 0, tag.start()) + 1)
        elif opened:
            opened.pop()
    return opened[-1] if opened else 0
