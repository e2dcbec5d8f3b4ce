"""The request for a submission that is compiled as it is, with no Python around it."""

import re
from collections.abc import Mapping

from kerneljudge.judge.conventions import convention_of
from kerneljudge.judge.languages import is_compiled
from kerneljudge.judge.languages.cuda import is_cuda
from kerneljudge.judge.problem.model import Problem
from kerneljudge.judge.runtime.loading.flags import split_flags
from kerneljudge.judge.runtime.loading.request import Kind, Request

_INCLUDE = re.compile(rb'#[ \t]{0,9}include[ \t]{0,9}[<"]([^>"\n]{1,999})')
# The colon may be a full-width one, and a further comment may follow.
_FLAGS_COMMENT = re.compile(
    rb"^(?:\xef\xbb\xbf)?//[ \t]*flags[ \t]?(?::|\xef\xbc\x9a)(.*?)(?:[ \t]//.*)?$", re.MULTILINE
)


def plain_request(problem: Problem, files: Mapping[str, bytes], main: str) -> Request:
    """Every source of a zip is compiled, unless another includes it or, as a test does, it includes `main`.

    Raises ValueError.
    """
    includes = {name: {path.rpartition(b"/")[2] for path in _INCLUDE.findall(text)} for name, text in files.items()}
    included = set().union(*includes.values())
    others = [name for name in files if is_compiled(name) and _file_name(name) not in included]
    sources = sorted({main, *(name for name in others if _file_name(main) not in includes[name])})
    cuda = any(map(is_cuda, sources))
    flags = split_flags(line.decode() for line in _FLAGS_COMMENT.findall(files[main].replace(b"\r", b"\n")))
    libraries = [flag for flag in flags if flag.startswith("-l") and flag != "-lineinfo"]
    common = ["-O3", "-I.", *(["-Iinclude"] if any(name.startswith("include/") for name in files) else [])]
    own = [flag for flag in flags if flag not in libraries]
    convention = convention_of(main, files, problem.function)
    return Request(
        kind=Kind.PLAIN,
        files={**files, **convention.with_wrapper(problem, main, files[main], cuda=cuda)},
        sources=tuple(sources),
        cflags=(*common, "-fopenmp", *(flag for flag in own if not cuda or flag.startswith(("-D", "-I")))),
        cuda_cflags=(*common, *own) if cuda else (),
        ldflags=("-fopenmp", *libraries),
        with_cuda=cuda,
    )


def _file_name(path: str) -> bytes:
    return path.rpartition("/")[2].encode()
