"""The code blocks of the README and of docs/. As a program, it writes the C++ ones to one source file."""

import re
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

# The names that C++ fragments may use without declaring them.
CPP_START = """
#include <iostream>
#include <isobit/isobit.hpp>
void pause_work() {}
namespace ib = isobit;
namespace given {
ib::Array a = ib::reshape(ib::arange(16.0), {4, 4}) / 16, b = a, weights = a;
ib::Array values = ib::arange(8.0), index = ib::arange(8), keys = index, is_missing = index < 2;
ib::Device device = ib::Device::cpu();
}
using given::a, given::b, given::weights, given::values, given::keys, given::is_missing, given::device;
"""


class Block(NamedTuple):
    page: Path
    line: int
    code: str


def blocks(page, language):
    text = page.read_text(encoding="utf-8")
    found = re.finditer(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    return [Block(page, text.count("\n", 0, match.start(1)) + 1, match[1]) for match in found]


def cpp_program():
    includes = {f"#include <isobit/{header.name}>" for header in ROOT.glob("include/isobit/*.hpp")}
    includes.remove("#include <isobit/mpi.hpp>")
    functions, calls = [], []
    for number, block in enumerate(block for page in PAGES for block in blocks(page, "cpp")):
        includes.update(re.findall(r"^#include\s*\S+", block.code, re.MULTILINE))
        code = f'#line {block.line} "{block.page}"\n' + re.sub(r"^#include.*", "", block.code, flags=re.MULTILINE)
        if "int main()" in code:
            body = code.replace("int main()", "void run()").replace("return 0;", "return;")
        else:
            body = f"void run() {{\nusing given::index;\n{{\n{code}}}\n}}"
        functions.append(f"namespace block_{number} {{\n{body}\n}}")
        call = f"block_{number}::run();"
        if '"cuda' in block.code:
            call = f"try {{ {call} }} catch (const ib::DeviceError& absent) {{ std::cout << absent.what() << '\\n'; }}"
        calls.append(f'std::cout << "{block.page.name}:{block.line}" << std::endl; {call}')
    return "\n".join([*sorted(includes), CPP_START, *functions, "int main() {", *calls, "}\n"])


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(cpp_program(), encoding="utf-8")
