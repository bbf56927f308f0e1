"""Finds the programs that a line of sh or cmd.exe runs, behind launchers and inner shells."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shadergen.toolchain.drivers.call import STREAM, program_name, resolve

UNEXPANDED = "\ue002"  # marks the place in a word where the shell would put something else
PIPE = "|"


class Command(NamedTuple):
    words: list[str]  # from the program on
    directory: str
    stdout: str  # a file, PIPE or STREAM


# Programs and keywords that run the rest of their line as it is.
_LAUNCHER = re.compile(
    r"env|nice|ionice|timeout|time|nohup|setsid|stdbuf|taskset|xcrun|s?ccache|buildcache|distcc"
    r"|exec|command|call|if|then|elif|else|while|until|do|[!{]"
)
_LAUNCHER_OPTION = re.compile(r"-.*|[\d.,-]+[smhd]?|(SIG)?(KILL|TERM|INT|HUP|ABRT)")
_OPERATOR = r"&&|\|\||[;|&()\n]"
_REDIRECTION = r"[\d&]?(?:>[>&|]?|<[<&]?)"
# The text after /c. cmd.exe takes the outermost quotes off it, whatever stands between them.
_CMD_LINE = re.compile(
    r"""\s*(?:"[^"]*[/\\]|\S*[/\\]|")?cmd(?:\.exe)?"?(?:\s+/\S+)*?\s+/c\s*
        (?:"(?![^"]*\.exe"\s)(.*)"\s*|(.*))""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)


class _Syntax:
    """shlex would lose what tells a quoted `;` or `$` from one that the shell acts on."""

    def __init__(self, escape: str, escape_in_quotes: str, expansion: str) -> None:
        quoted = rf"""{escape}|'[^']*'|"(?:{escape_in_quotes}|(?!{escape_in_quotes})[^"])*\""""
        self._token = re.compile(
            rf"\\\r?\n|#[^\n]*|(?P<redirection>{_REDIRECTION})|(?P<operator>{_OPERATOR})"
            rf"""|(?P<word>(?:{quoted}|[^ \t\r\n;|&()<>'"])+)|(?P<quote>['"])"""
        )
        self._special = re.compile(f"{quoted}|^~|{expansion}")
        self._special_in_quotes = re.compile(f"{escape_in_quotes}|{expansion}")

    def tokens(self, text: str) -> Iterator[tuple[str, str]]:
        for token in self._token.finditer(text):
            if token.lastgroup == "quote":
                raise ValueError("cannot read the command: a quote is never closed")
            if token.lastgroup == "word":
                yield "word", self._special.sub(self._unquote, token[0])
            elif token.lastgroup:
                yield token.lastgroup, token[0]

    def _unquote(self, part: re.Match[str]) -> str:
        text = part[0]
        if text[0] == "'":
            return text[1:-1]
        if text[0] == '"':
            return self._special_in_quotes.sub(self._unquote, text[1:-1])
        return text[1:].strip("\r\n") if text[0] in "\\^" else UNEXPANDED + text


_SH = _Syntax(r"\\\r?[\s\S]", r'\\[\\"$`\n]', "[$`]")
_CMD = _Syntax(r'\\"|\^[\s\S]', r'\\"', r"%\w+%")  # any other backslash is part of a path


def commands_of(line: str | Sequence[str], directory: str) -> Iterator[Command]:
    """Of a text, or of a list of words. Raises ValueError."""
    if isinstance(line, str):
        if inner := _CMD_LINE.fullmatch(line):
            return _script(inner[1] or inner[2] or "", _CMD, directory, STREAM)
        return _script(line, _CMD if os.name == "nt" else _SH, directory, STREAM)
    bare = re.compile(f"{_OPERATOR}|{_REDIRECTION}")
    text = " ".join(word if bare.fullmatch(word) else shlex.quote(word) for word in line)
    return _script(text, _SH, directory, STREAM)


def _script(text: str, syntax: _Syntax, directory: str, stdout: str) -> Iterator[Command]:
    # The folder as it is spelled, and as the shell knows it: its `cd ..` goes back through a link.
    place = (directory, os.path.realpath(directory))
    outer: list[tuple[str, str]] = []
    for words, target, operator in _split(text, syntax):
        command = _launched(Command(words, place[0], target or stdout))
        program, *arguments = command.words or [""]
        if program == "pushd" or operator == "(":
            outer.append(place)
        if program.lower() in ("cd", "chdir", "pushd"):
            folder = arguments[-1] if arguments and arguments[-1] != "-" else UNEXPANDED
            known = os.path.normpath(os.path.join(place[1], folder))
            if "-P" in arguments:
                known = os.path.realpath(os.path.join(place[1], folder))
            spelled = resolve(place[0], folder)
            same = os.path.realpath(spelled) == os.path.realpath(known)
            place = (spelled if same else known, known)
        elif words:
            yield from _inside(command if program else command._replace(words=words))
        if outer and (program == "popd" or operator == ")"):
            place = outer.pop()


def _split(text: str, syntax: _Syntax) -> Iterator[tuple[list[str], str, str]]:
    """Each command's words, where it sends its output, and the operator that ends it."""
    words: list[str] = []
    target = redirection = ""
    for kind, token in (*syntax.tokens(text), ("operator", ";")):
        if kind == "operator":
            yield words, target or (PIPE if token == "|" else ""), token
            words, target = [], ""
        elif kind == "word" and not redirection:
            words.append(token)
        elif kind == "word" and re.fullmatch(r"[1&]?>[>|]?", redirection):
            target = token
        redirection = token if kind == "redirection" else ""


def _launched(command: Command) -> Command:
    """What is left of a command without its variables and its launchers."""
    words, directory, launcher = deque(command.words), command.directory, ""
    while words:
        word = words.popleft()
        name = program_name(word)
        if name == "cmake" and len(words) > 2 and words[0] == "-E":
            words.popleft()
            launcher = "cmake"
        elif (launcher, word) in (("cmake", "chdir"), ("env", "-C"), ("env", "--chdir")) and words:
            directory = resolve(directory, words.popleft())
        elif launcher == "env" and (folder := re.fullmatch("(?:-C|--chdir=)(.+)", word)):
            directory = resolve(directory, folder[1])
        elif launcher == "env" and word in ("-u", "--unset") and words:
            words.popleft()
        elif launcher == "env" and word.startswith(("-S", "--split-string")):
            return command
        elif re.match(r"\w+=", word) or (launcher and _LAUNCHER_OPTION.fullmatch(word)):
            continue
        elif _LAUNCHER.fullmatch(name):
            launcher = name
        else:
            words.appendleft(word)
            break
    return Command(list(words), directory, command.stdout)


def _inside(command: Command) -> Iterator[Command]:
    """The commands of the script that a shell is given; any other command as it is."""
    (program, *arguments), directory, stdout = command
    name = program_name(program)
    for index, option in enumerate(arguments[:-1]):
        rest = arguments[index + 1 :]
        if re.fullmatch("(ba|da|a|k|z)?sh", name) and re.fullmatch("-[a-z]*c[a-z]*", option):
            return _script(rest[-1] if rest[0] == "--" else rest[0], _SH, directory, stdout)
        if name == "cmd" and option.lower() == "/c":
            text = subprocess.list2cmdline(rest) if rest[1:] else rest[0]
            return _script(text, _CMD, directory, stdout)
    return iter([command])
