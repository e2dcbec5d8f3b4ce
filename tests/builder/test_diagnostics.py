import pytest

from kerneljudge.judge.builder.messages.diagnostics import Message, SourceMap, read_messages
from kerneljudge.judge.builder.torch_headers.typos import is_typo, looks_like_typo, read_vocabulary
from kerneljudge.judge.runtime.loading.request import Kind, Request


def request_of(source):
    return Request(kind=Kind.PYTHON_MODULE, files={"cuda.cu": source.encode()}, sources=("cuda.cu",), with_cuda=True)


KERNELS = "void a() {\n  int i = 0;\n}\nvoid b() {\n  int i = 0;\n  HERE\n}\n"


@pytest.mark.parametrize(
    ("file", "compiled_line", "expected"),
    [
        (f'\n\nsource = """\n{KERNELS}"""', 7, 8),
        (f'source = """{KERNELS}"""', 3, 1),
        (
            'size = 4\nsource = f"""\n' + KERNELS.replace("{", "{{").replace("}", "}}").replace("HERE", "{x}") + '"""',
            8,
            8,
        ),
        (
            'first = """\nvoid a() {\n  int i = 0;\n}\n"""\n\n\n'
            'source = first + """void b() {\n  int i = 0;\n  HERE\n}"""',
            7,
            9,
        ),
        (f'source = """\n{KERNELS}"""'.replace("\n", "\r\n        "), 8, 7),
        ("source = make()", 7, None),
    ],
    ids=["repeated line", "first line", "f-string", "joined", "indented, CRLF", "generated"],
)
def test_compiled_line_is_found_in_the_python_file(file, compiled_line, expected):
    request = request_of("#include <torch/types.h>\n#include <cuda.h>\n" + KERNELS)
    place = SourceMap(request, {"a.py": file.encode()}).locate("./cuda.cu", compiled_line)
    assert (place and place.line) == expected


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        ('./cuda.cu(7): error: expected a ";"', Message("error", 'expected a ";"', "cuda.cu", 7)),
        ("./cuda.cu(7): error: f(2): error: a:1", Message("error", "f(2): error: a:1", "cuda.cu", 7)),
        ("./cuda.cu(7): warning #177-D: unused", Message("warning", "unused", "cuda.cu", 7)),
        ("./cuda.cu:2:10: fatal error: a.h: No such file", Message("error", "a.h: No such file", "cuda.cu", 2)),
        (
            "./cuda.cu:9:3:   required from here\n/usr/include/a.h:1:2: error: bad",
            Message("error", "bad", "cuda.cu", 9),
        ),
        (
            '/a.h(1): error: bad\n  detected during instantiation of "f" at line 9 of ./cuda.cu',
            Message("error", "bad", "cuda.cu", 9),
        ),
        (
            "ptxas error   : Entry function uses too much shared data",
            Message("error", "Entry function uses too much shared data"),
        ),
        ("nvcc fatal   : Unknown option '-x'", Message("error", "Unknown option '-x'")),
        ("b.cpp:(.text+0x0): multiple definition of `f()'", Message("error", "multiple definition of `f()'")),
        ("/usr/bin/ld: cannot find -lfoo", Message("error", "cannot find -lfoo")),
    ],
)
def test_compiler_output_is_read(log, expected):
    assert read_messages(log + "\nptxas info    : 0 bytes gmem", request_of("")) == [expected]


REAL = read_vocabulary("""
#define CUDA_KERNEL_LOOP(i, n) for (int i = 0; i < n; ++i)
#define C10_RESTRICT __restrict__
extern "C" { int signgam; }
enum Level { GLOG_INFO };
namespace at { Tensor relu(Tensor idx); const char* brace = "}"; int kPi; }
""")


@pytest.mark.parametrize(
    ("source", "error", "stands"),
    [
        ("y[idx] = 0;", 'identifier "idx" is undefined', True),
        ("y = sqrtff(x);", "'sqrtff' was not declared in this scope", True),
        ("int a = 1 int b;", 'expected a ";"', True),
        ("y = relu(x);", 'identifier "relu" is undefined', False),
        ("using namespace at; y = kPi;", 'identifier "kPi" is undefined', False),
        ("y = signgam;", 'identifier "signgam" is undefined', False),
        ("y = GLOG_INFO;", 'identifier "GLOG_INFO" is undefined', False),
        ("CUDA_KERNEL_LOOP(j, n) {", 'identifier "j" is undefined', False),
        ("float* C10_RESTRICT y;", 'expected a ";"', False),
        ("x.grad<float>();", "expected primary-expression before ')' token", False),
        ("k<<<1, x.size(0)>>>(\n x.data_ptr<float>());", "too few arguments in function call", True),
        ("at::relu(x);\nfloat* a = x;", "invalid conversion from 'const float*' to 'float*'", True),
        ("y = relu(x);", "too few arguments in function call", False),
        ("k<<<1, 1>>>(\n x.stride(0, 1));", "too many arguments in function call", False),
        ("at::isFloatingType(a, b);", "too many arguments in function call", False),
        ("int a = x;", "cannot convert 'at::Tensor' to 'int'", False),
        ("x.positive();", 'class "at::Tensor" has no member "positive"', False),
    ],
)
def test_only_errors_that_the_real_headers_cannot_mend_are_typos(source, error, stands):
    message = Message("error", error, "cuda.cu", source.count("\n") + 1)
    assert (looks_like_typo(message) and is_typo(message, source, REAL)) == stands
