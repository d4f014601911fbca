"""The manual's commands, the examples, the help and the installed tree."""

import functools
import json
import os
import re
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from built import CHECKOUT, NUMBERS, PROGRAM, demo_pairs, output_of

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").rglob("*.md"))]
# A page marks the blocks that need no more than pairs.tsv, test.tsv and spanish.txt.
QUICK = re.compile(r"<!-- quick -->\n```(sh|python)\n(.*?)```", re.DOTALL)
# The least lines that a page's blocks print, and what the files that they write must hold.
TWENTY_LINES = r"\A(.*\n){20}\Z"
QUICK_RESULTS = {
    "README.md": (3, {"report.html": "<svg"}),
    "documents.md": (0, {"english.txt": r"\w"}),
    "inference.md": (22, {"english.txt": TWENTY_LINES}),
    "lora.md": (20, {"whole/checkpoint_*/config.gin": "TransformerModel"}),
    "python.md": (4, {"model/config.gin": "pairs.tsv"}),
    "reports.md": (0, {"report.html": "<svg"}),
    "training.md": (0, {"model/config.gin": "pairs.tsv"}),
}


@functools.cache
def completions(*words):
    return output_of(PROGRAM, "__complete", *words).split()


def write_pairs(name, pairs):
    Path(name).write_text("".join("\t".join(pair) + "\n" for pair in pairs))


def assert_flags_exist(line):
    words = shlex.split(line, comments=True)
    for index, word in enumerate(words):
        if word in ("|", ">", ">>", "&&", "&"):
            break
        if re.match(r"--(?!gin\.)\w", word):
            assert word.partition("=")[0] in completions(*words[:index], "--"), line


@pytest.mark.parametrize(
    "page", [p for p in PAGES if QUICK.search(p.read_text())], ids=lambda p: p.name
)
def test_quick_examples_run(page, monkeypatch):
    monkeypatch.setenv("PATH", f"{PROGRAM.parent}:{os.environ['PATH']}")
    pairs = demo_pairs(520)
    write_pairs("pairs.tsv", pairs[20:])
    write_pairs("test.tsv", pairs[:20])
    write_pairs("spanish.txt", [pair[:1] for pair in pairs[:20]])
    write_pairs("reference.txt", [pair[1:] for pair in pairs[:20]])
    blocks = QUICK.findall(page.read_text())
    if not any(re.search(r'--model-dir model\b|, "model"', code) for _, code in blocks):
        output_of(PROGRAM, "train", "--data", "pairs.tsv", "--model-dir", "model", "--steps", 50)
    printed = ""
    for language, code in blocks:
        code = re.sub(r"(minutes[ =])\d+", r"\g<1>0.03", code)
        shell = ["bash", "-eo", "pipefail"] if language == "sh" else [sys.executable]
        printed += output_of(*shell, "-c", code, stdin=subprocess.DEVNULL)
    lines, files = QUICK_RESULTS[page.name]
    assert printed.count("\n") >= lines
    for pattern, text in files.items():
        assert re.search(text, next(Path().glob(pattern)).read_text()), pattern


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_pages_name_only_flags_and_files_that_exist(page):
    text = page.read_text()
    for block in re.findall(r"```sh\n(.*?)```", text, re.DOTALL):
        for line in re.findall(r"\bpentad ([a-z].*)", block.replace("\\\n", " ")):
            assert_flags_exist(line)
    for link in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (page.parent / link).exists(), link


def test_every_command_has_an_example_in_its_help():
    commands = [[name] for name in completions("")]
    commands += [[name, part] for (name,) in commands for part in completions(name, "")]
    assert ["data", "show"] in commands
    for command in commands:
        example = re.search(r"Example:\n  pentad (.*)", output_of(PROGRAM, *command, "--help"))
        assert example, command
        assert " ".join(command) in example[1]
        assert_flags_exist(example[1])


def test_bash_completes_commands_and_flags():
    def complete(*words):
        script = f"""eval "$("$0" completions bash)"
            COMP_WORDS=("$0" {shlex.join(words)}) COMP_CWORD={len(words)}
            _pentad; echo "${{COMPREPLY[@]}}" """
        return output_of("bash", "-c", script, PROGRAM).split()

    assert complete("trai") == ["train"]
    assert complete("data", "s") == ["show", "stats"]
    assert complete("launch", "-n", "2", "--", "train", "--lora-") == [
        "--lora-alpha",
        "--lora-targets",
    ]
    assert complete("infer", "--model", "") == []


def test_infer_on_a_terminal_answers_each_line_as_it_is_typed():
    keyboard, terminal = os.openpty()
    command = [PROGRAM, "infer", "--model", NUMBERS]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, stdin=terminal, **pipes) as infer:
        for typed, answer in [("uno dos", "one two"), ("tres uno", "three one")]:
            os.write(keyboard, typed.encode() + b"\n")
            assert infer.stdout.readline() == answer + "\n"
        os.write(keyboard, b"\x04")
        assert infer.stderr.read().count("> ") == 3
    assert infer.returncode == 0


def test_the_notebook_runs_on_the_cpu(monkeypatch):
    with zipfile.ZipFile("spa-eng.zip", "w") as archive:
        archive.writestr("spa-eng/spa.txt", "".join(f"{en}\t{es}\n" for es, en in demo_pairs(2000)))
    cells = json.loads((CHECKOUT / "examples" / "spanish_english.ipynb").read_text())["cells"]
    code = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    monkeypatch.setenv("MINUTES", "0.05")
    printed = output_of(
        sys.executable, "-c", "\n".join(c for c in code if not c.startswith("%pip"))
    )
    assert "BLEU" in printed
    assert "Me gusta leer libros. ->" in printed


def test_a_program_builds_against_an_installed_tree_that_has_been_moved():
    output_of("cmake", "--install", PROGRAM.parent, "--prefix", "installed")
    prefix = Path("installed").rename("moved").resolve()
    example = prefix / "share/doc/pentad/examples/cpp"
    output_of(
        "cmake", "-S", example, "-B", "example", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}"
    )
    output_of("cmake", "--build", "example")
    write_pairs("pairs.tsv", demo_pairs(300))
    typed = {"input": "el gato\nla casa\n"}
    printed = output_of("example/train_and_translate", "pairs.tsv", "model", 40, **typed)
    assert printed == output_of(prefix / "bin/pentad", "infer", "--model", "model", **typed)
    assert "__complete" in (prefix / "share/zsh/vendor-completions/_pentad").read_text()
