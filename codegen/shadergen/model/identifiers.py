"""Users' names as C++ identifiers."""

from __future__ import annotations

import re
from collections.abc import Iterable

# Keywords, and macros that compilers and system headers define.
CPP_RESERVED = frozenset(
    """alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
    char32_t class compl concept const consteval constexpr constinit const_cast continue co_await
    co_return co_yield decltype default delete do double dynamic_cast else enum explicit export
    extern false float for friend goto if inline int long mutable namespace new noexcept not not_eq
    nullptr operator or or_eq private protected public register reinterpret_cast requires return
    short signed sizeof static static_assert static_cast struct switch template this thread_local
    throw true try typedef typeid typename typeof union unsigned using virtual void volatile wchar_t
    while xor xor_eq std main linux unix i386 near far small interface errno assert offsetof stdin
    stdout stderr NULL EOF BUFSIZ NAN INFINITY SIZE_MAX INT_MAX INT_MIN RAND_MAX EDOM ERANGE EIO
    TRUE FALSE IN OUT ERROR DEBUG NDEBUG M_E M_PI M_PI_2 M_PI_4 M_LN2 M_LN10 M_LOG2E M_LOG10E
    M_SQRT2 HUGE_VAL FLT_MIN FLT_MAX FLT_EPSILON UINT_MAX CHAR_BIT BYTE_ORDER LITTLE_ENDIAN
    BIG_ENDIAN""".split()
)

# Every generated header includes <cstdint>, so no caller could ever write one of these names.
_LIMIT_MACROS = frozenset(
    [
        f"{kind}{width}_{end}"
        for kind, end in (("INT", "MIN"), ("INT", "MAX"), ("UINT", "MAX"))
        for width in (
            *(f"{fit}{bits}" for fit in ("", "_LEAST", "_FAST") for bits in (8, 16, 32, 64)),
            *("PTR", "MAX"),
        )
    ]
    + [
        f"{kind}_{end}"
        for kind in ("PTRDIFF", "SIG_ATOMIC", "WCHAR", "WINT")
        for end in ("MIN", "MAX")
    ]
)
# <windows.h> makes LoadImageA or LoadImageW of LoadImage, in the caller's code as in ours. The two
# agree only while the macro stays. These are its names of that kind that could name a kernel.
_WINDOWS_ALIASES = frozenset(
    """CopyFile CopyImage CreateEvent CreateFont CreateSemaphore DrawState DrawText GetObject
    GetMessage GetProp LoadBitmap LoadCursor LoadIcon LoadImage LoadString SendMessage SetProp
    TextOut""".split()
)


def possible_macros(identifiers: Iterable[str]) -> list[str]:
    """Those to shield from macros. A header that came before ours may have defined any."""
    return sorted(set(identifiers) - _WINDOWS_ALIASES - {"defined"})  # `#undef defined` is an error


def cpp_names(names: Iterable[str], taken: Iterable[str] = ()) -> dict[str, str]:
    """A distinct identifier for each name. A name that is valid as it is stays."""
    wanted = list(dict.fromkeys(names))
    used = {*CPP_RESERVED, *_LIMIT_MACROS, *taken}
    result = {n: n for n in wanted if re.fullmatch(r"[A-Za-z]\w*", n, re.ASCII) and n not in used}
    used.update(result)
    for name in wanted:
        if name not in result:
            candidate = re.sub(r"^(?![A-Za-z])", "n", re.sub(r"[^A-Za-z0-9_]", "_", name))
            while candidate in used:
                candidate += "_"
            used.add(candidate)
            result[name] = candidate
    return result
