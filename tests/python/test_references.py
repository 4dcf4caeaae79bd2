"""The references name all that is public and nothing else, and the manual's links lead somewhere."""

import ast
import enum
import importlib
import inspect
import re
import runpy
import subprocess

import isobit as ib
import pytest
from examples_in_docs import PAGES
from support import BUILD_DIR, ROOT

DOCS = ROOT / "docs"
LINK = re.compile(r"\]\(([^)#]*)#?([^)]*)\)")


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def table_rows(page, *headings):
    """The rows of the tables with these headings, as first cell and last. An empty first cell continues a row."""
    rows = {}
    for head, body in re.findall(r"^\| (.*) \|\n\|[-|]+\n((?:\|.*\n)+)", prose(page), re.MULTILINE):
        if tuple(head.split(" | ")) == headings:
            for line in body.splitlines():
                first, *_, last = (cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1])
                first = first or next(reversed(rows))
                rows[first] = f"{rows.get(first, '')} {last}"
    assert rows, f"{page.name} has no table of {headings}"
    return rows


def names_in(text):
    """Those in code spans, alone or called."""
    spans = re.findall(r"`([^`]*)`", re.sub(r"``.*?``", "", text))
    return {found[1] for span in spans if (found := re.fullmatch(r"([A-Za-z_]\w*)(\(.*\))?", span))}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in LINK.findall(prose(page)):
        if "://" not in file:
            target = page.parent / file if file else page
            assert target.exists(), file
            assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    index = prose(ROOT / "README.md").partition("## Documentation")[2]
    assert {ROOT / file for file, _ in LINK.findall(index)} >= set(DOCS.glob("*.md"))


def test_the_chart_shows_the_table():
    chart = runpy.run_path(ROOT / "bench/chart.py")["chart"]
    drawn = chart((DOCS / "performance.md").read_text(encoding="utf-8"))
    assert drawn == (DOCS / "performance.svg").read_text(encoding="utf-8"), "run bench/chart.py"


def declared_in(header):
    """Names at namespace level, and public member functions. clang-format's indentation tells which is which."""
    text = re.sub(r"/// For the library's own use\..*\n.*", "", header.read_text())
    text = re.sub(r"^ (private|protected):\n.*?^};", "", text, flags=re.MULTILINE | re.DOTALL)
    text = re.sub(
        r"//.*|\[\[\w+\]\] |^#define(.*\\\n)*.*|^ *(template|requires|friend|using \w+::).*",
        "",
        text,
        flags=re.MULTILINE,
    )
    patterns = [
        r"^(?:class|struct|enum class) (\w+)[^;\n]*\{",
        r"^(?:using|concept|inline constexpr \S+) (\w+)",
        r"^(?:  )?(?!return|using|operator)\w[^=(\n]*[ *&](?!operator)([a-z]\w*)\(",
    ]
    return {name for pattern in patterns for name in re.findall(pattern, text, re.MULTILINE)}


@pytest.mark.parametrize("header", sorted(ROOT.glob("include/isobit/*.hpp")), ids=lambda header: header.name)
def test_cpp(header):
    if header.name == "isobit.hpp":
        assert "`isobit.hpp`" in prose(DOCS / "cpp.md")
        return
    target = f"(../include/isobit/{header.name})"
    listed = names_in(table_rows(DOCS / "cpp.md", "Header", "Declares").get(f"[{header.name}]{target}", ""))
    generated = " ".join(re.findall(rf"\[`([^`]*)`\]{re.escape(target)}", prose(DOCS / "functions.md")))
    declared = declared_in(header)
    assert declared, "the header was not understood"
    assert declared - listed - set(re.findall(r"\w+", generated)) == set(), "missing from docs/cpp.md"
    assert listed - set(re.findall(r"\w+", header.read_text())) == set(), "not in the header"


def members_of(kind):
    """With the attributes that only instances have."""
    methods = [
        value for value in vars(kind).values() if inspect.isfunction(value) and value.__code__.co_filename[0] != "<"
    ]
    assigned = re.findall(r"\bself\.([a-z]\w*)(?:: [^=\n]+)? = ", "".join(map(inspect.getsource, methods)))
    generated = vars(ib._generated_methods.Methods) if kind is ib.Array else ()
    return {name for name in (*dir(kind), *assigned) if not name.startswith("_") and name not in generated}


def is_plain_data(kind):
    """A record, an enumeration or an exception, with no methods of its own."""
    if issubclass(kind, (BaseException, enum.Enum)):
        return True
    return not any(inspect.isroutine(value) for name, value in vars(kind).items() if not name.startswith("_"))


PYTHON_MODULES = sorted(["torch", *(file.stem for file in ROOT.glob("python/isobit/[a-z]*.py"))])


@pytest.mark.parametrize("module", ["", *PYTHON_MODULES])
def test_python(module):
    page = DOCS / "python.md"
    modules = {re.search(r"`(\w+)`", first)[1]: last for first, last in table_rows(page, "Module", "Names").items()}
    listed = names_in(modules[module] if module else " ".join(table_rows(page, "Area", "Names in `isobit`").values()))
    if module == "torch":
        # Read, not imported, so that this needs no PyTorch.
        tree = ast.parse((ROOT / "python/isobit/torch/__init__.py").read_text())
        assert listed == set(ast.literal_eval(tree.body[-1].value))
        return
    imported = importlib.import_module(f"isobit.{module}") if module else ib
    classes = table_rows(page, "Class", "Members")
    generated = getattr(getattr(ib, f"_generated_{module or 'functions'}", None), "__all__", ())
    unlisted = set(imported.__all__) - set(PYTHON_MODULES) - set(generated)
    for name in sorted(unlisted):
        value, row = getattr(imported, name), f"`{module}.{name}`" if module else f"`{name}`"
        if row in classes:
            assert names_in(classes[row]) == members_of(value) - set(dir(tuple) if issubclass(value, tuple) else ()), (
                row
            )
            unlisted.remove(name)
        elif inspect.isclass(value) and value.__name__ == name:
            assert is_plain_data(value), f"{row} needs a row among the classes"
    assert listed == unlisted


def usage_of(*command):
    return subprocess.run([BUILD_DIR / "isobit", *command, "--help"], capture_output=True, text=True, check=True).stdout


def commands_under(*group):
    """Each command's words and its usage."""
    usage = usage_of(*group)
    listing = re.search(r"^subcommands:\n(.*?)\n\n", usage, re.MULTILINE | re.DOTALL | re.IGNORECASE)
    if not listing:
        return {" ".join(group): usage}
    names = re.findall(r"^  (\w+)", listing[1], re.MULTILINE)
    return {command: text for name in names for command, text in commands_under(*group, name).items()}


def explained_options(link, cell):
    """The options in a cell, each of which the linked page must mention outside the table of commands."""
    options = set(re.findall(r"`(--[\w-]+)`", cell))
    page = DOCS / (LINK.search(link)[1] or "cli.md")
    text = re.sub(r"^\| \[.*", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE)
    assert options - set(re.findall(r"--[\w-]+", text)) == set(), f"not explained in {page.name}"
    return options


def test_commands_and_options():
    groups = {
        re.match(r"\[(\w+)", link)[1]: explained_options(link, cell)
        for link, cell in table_rows(DOCS / "cli.md", "Shared options", "Do", "Options").items()
    }
    listed = {}
    for link, cell in table_rows(DOCS / "cli.md", "Command", "Does", "Options").items():
        shared = [groups[name] for name in re.findall(r"\w+", re.sub(r"`.*`", "", cell))]
        listed[re.match(r"\[`([a-z ]+)", link)[1].strip()] = explained_options(link, cell).union(*shared)
    real = {
        command: set(re.findall(r"^ {2,10}(?:-\w, *)?(--[\w-]+)", usage, re.MULTILINE)) - {"--help"}
        for command, usage in commands_under().items()
    }
    assert listed == real


def test_environment_variables():
    sources = [file for folder in ("src", "cli", "python") for file in (ROOT / folder).rglob("*.[ch]pp")]
    read = {name for file in sources for name in re.findall(r'"(ISOBIT_\w+)"', file.read_text(encoding="utf-8"))}
    assert read == names_in(" ".join(table_rows(DOCS / "install.md", "Variable", "Effect")))
