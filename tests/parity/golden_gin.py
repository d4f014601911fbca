"""Writes gin.json: how gin-config parses sample texts, and resolves them on stand-in modules."""

import argparse
import collections
import importlib.util  # noqa: F401 (gin-config uses it without importing it)
import json
import logging
import multiprocessing
import struct
import sys
import tokenize
import types
import warnings
from pathlib import Path

import gin
from gin import config_parser

GOLDEN = Path(__file__).resolve().parents[1] / "golden"

REFUSED_TEXTS = [
    *(f"x = {number}" for number in ["007", "1__0", "1_", "0x", "0b2", "1e", "1._5", "1.2.3"]),
    *(f"x = {number}" for number in ["10k", "+1", "--1", "-True"]),
    *(f"x = {value}" for value in ["", "word", "1 + 2", "1, 2", "[1 2]", "[1", "[,]", "(1]"]),
    *(f"x = {value}" for value in ["{1}", "{[1]: 2}", "@f(1)", "@", "%a/", "%M()", "@a//f"]),
    *(f"x = {text}" for text in ["'a", "'a\nb'", "'''a", "f'a'", "'a' b'b'", "b'é'", "r'\\'"]),
    *(f"x = '{escape}'" for escape in [r"\x4", r"\u12", r"\U00110000"]),
    *["x", "a .b = 1", "a..b = 1", "a.b/c.d = 1", "1a = 1", "x = 1; y = 2", "x =\n1", "%x = 1"],
    *["f:", "f: x = 1", "f:\nx = 1", "f:\n a.b = 1", "f:\n a = 1\n  b = 2", "f:\n  a = 1\n b = 2"],
    *["import a/b", "import a, b", "from a import b.c", "from a", "include x", "include b'x'"],
]

# Each stand-in's parameters, with their defaults as text that is both gin and Python.
STAND_INS = {
    "lib.jobs.run": {"model": None, "train": "None", "evaluate": "()"},
    "lib.models.Model": {"size": None, "extra": "None"},
    "lib.models.Model.predict": {"beams": "1"},
    "lib.data.reader": {"split": None, "batch": "32", "source": "None"},
    "lib.data.source": {"path": "'default'"},
    "fixed.one.twin": {"x": "1"},
    "fixed.two.twin": {"x": "2"},
}
CONSTANTS = {"lib.Color.RED": "'red'", "lib.Color.DARK": "1", "lib.Shade.DARK": "2"}

DYNAMIC = "from __gin__ import dynamic_registration\n"
# A file under golden/gin, then a text such as the command line gives.
CONFIGS = [
    ("base.gin", "RATE = 1"),
    ("base.gin", ""),
    *(
        ("derived.gin", text)
        for text in [
            "",
            "script.run.train = %RED\nModel.size = %Color.DARK\nModel.predict.beams = %SIZE",
            "run.train = [@one.twin(), @s/two.twin]\ntwin_unused = 1\ns/two.twin.x = 5",
            "run.train = @a/b/macro()\na/b = %RATE\nSIZE/gin.macro.value = 6",
            "run.train = @twin()",
            "run.train = %DARK",
            "run.train = %UNDEFINED",
            "run.train = @RATE/macro",
            "run.nothing = 1",
            "nothing.x = 1",
            "odel.size = 1",
            "predict.beams = 1",
            "UNUSED = %REQUIRED",
            "import lib.nothing",
            "include 'nothing.gin'",
            DYNAMIC + "lib.data.source.path = 1",
            DYNAMIC + "import lib.data as gin",
            DYNAMIC + "import lib.data\nlib.jobs.run.train = None",
            "import lib.data\n" + DYNAMIC,
        ]
    ),
]

Tagged = collections.namedtuple("Tagged", ["tag", "name"])
calls = collections.Counter()


class Made:
    """What a stand-in returns: a record of how it was called."""

    def __init__(self, name, arguments):
        calls[name] += 1
        arguments = {key: encode(value) for key, value in arguments.items()}
        self.record = {"name": name, "scope": gin.current_scope_str(), "arguments": arguments}


class NameKeeper(config_parser.ParserDelegate):
    def configurable_reference(self, scoped_configurable_name, evaluate):
        return Tagged("call" if evaluate else "reference", scoped_configurable_name)

    def macro(self, macro_name):
        return Tagged("macro", macro_name)


def encode(value):
    """JSON that keeps apart the types that JSON itself would merge."""
    if isinstance(value, Made):
        return value.record
    if isinstance(value, Tagged):
        return list(value)
    if callable(value):
        return ["callable", encode(value())]
    if isinstance(value, float):
        return ["float", struct.unpack("<Q", struct.pack("<d", value))[0]]
    if isinstance(value, dict):
        return ["dict", *(encode(part) for item in value.items() for part in item)]
    if isinstance(value, (list, tuple, bytes)):
        return [type(value).__name__, *map(encode, value)]
    return value


def encode_statement(statement):
    line = statement.location.line_num
    if isinstance(statement, config_parser.BindingStatement):
        return [line, *statement[:3], encode(statement.value)]
    if isinstance(statement, config_parser.BlockDeclaration):
        return [line, "block", statement.scope, statement.selector]
    if isinstance(statement, config_parser.ImportStatement):
        keyword = "from" if statement.is_from else "import"
        return [line, keyword, statement.module, statement.alias or ""]
    return [line, "include", statement.filename]


def parse(text):
    """The statements, or None if gin-config refuses the text."""
    try:
        return [encode_statement(s) for s in config_parser.ConfigParser(text, NameKeeper())]
    except (SyntaxError, TypeError, tokenize.TokenError):
        return None


def make_module(name):
    if name not in sys.modules:
        module = sys.modules[name] = types.ModuleType(name)
        module.__path__, module.Made = [], Made
        parent, _, child = name.rpartition(".")
        if parent:
            setattr(make_module(parent), child, module)
    return sys.modules[name]


def install_stand_ins():
    def signature(name):
        return ", ".join(f"{k}={v}" if v else k for k, v in STAND_INS[name].items())

    def arguments(name):
        return f"{name!r}, dict({', '.join(f'{key}={key}' for key in STAND_INS[name])})"

    for name in STAND_INS:
        parent, _, leaf = name.rpartition(".")
        method = f"{name}.predict"
        if parent in STAND_INS:
            continue
        if method in STAND_INS:
            source = (
                f"class {leaf}(Made):\n"
                f"  def __init__(self, {signature(name)}):\n"
                f"    Made.__init__(self, {arguments(name)})\n"
                f"    self.record['predict'] = self.predict().record\n"
                f"  def predict(self, {signature(method)}): return Made({arguments(method)})"
            )
        else:
            source = f"def {leaf}({signature(name)}): return Made({arguments(name)})"
        module = make_module(parent)
        exec(source, module.__dict__)
        if name.startswith("fixed."):
            gin.register(getattr(module, leaf))
    for name, text in CONSTANTS.items():
        gin.constant(name, gin.config.parse_value(text))


def resolve(config):
    """Registration is global and cannot be undone, so each call needs a process of its own."""
    file, text = config
    logging.disable()  # gin-config logs an error for each search path that lacks the file.
    install_stand_ins()
    gin.add_config_file_search_path(str(GOLDEN / "gin"))
    try:
        gin.parse_config_files_and_bindings([file], text)
    except (ValueError, KeyError, NameError, ImportError, OSError, SyntaxError):
        return {"file": file, "text": text, "result": None}
    made = gin.get_configurable(sys.modules["lib.jobs"].run)()
    return {"file": file, "text": text, "result": {"run": made.record, "calls": dict(calls)}}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=GOLDEN)
    out = parser.parse_args().out
    warnings.simplefilter("ignore")  # The samples have unknown escapes on purpose.

    accepted = [text for text in REFUSED_TEXTS if parse(text) is not None]
    assert not accepted, accepted
    with multiprocessing.Pool(1, maxtasksperchild=1) as pool:
        configs = pool.map(resolve, CONFIGS, chunksize=1)
    golden = {
        "statements": parse((GOLDEN / "gin" / "syntax.gin").read_text(encoding="utf-8")),
        "refused": REFUSED_TEXTS,
        "stand_ins": STAND_INS,
        "constants": CONSTANTS,
        "configs": configs,
    }
    out.mkdir(parents=True, exist_ok=True)
    sections = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in golden.items())
    (out / "gin.json").write_text("{\n" + ",\n".join(sections) + "\n}\n")


if __name__ == "__main__":
    main()
