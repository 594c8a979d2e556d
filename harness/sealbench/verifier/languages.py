"""The tool that builds or runs each language, and a program that proves the tool."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Language:
    tools: tuple[str, ...]  # in order of preference; g++ 12 is the reference compiler
    package: str
    source_name: str
    compile_flags: tuple[str, ...] | None  # None for an interpreted language
    self_test: str  # prints "ok", but aborts when its argument is "crash"
    compile_help: tuple[str, ...] = ()  # what the patched method adds


LANGUAGES = {
    "cpp": Language(
        tools=("g++-12", "g++"),
        package="g++",
        source_name="code.cpp",
        compile_flags=("-std=c++2a", "-I."),
        compile_help=("-fpermissive", "-include", "cstdint"),
        # Throwing needs the C++ library as <iostream> does, and compiles in a quarter of the time.
        self_test="#include <cassert>\n#include <cstdio>\n#include <cstring>\n"
        'int main(int, char **v) { assert(std::strcmp(v[1], "crash"));\n'
        'try { throw "ok"; } catch (const char *word) { std::puts(word); } }\n',
    ),
    "c": Language(
        tools=("gcc-12", "gcc"),
        package="gcc libc6-dev",
        source_name="test_case.c",
        compile_flags=(),
        self_test="#include <assert.h>\n#include <stdio.h>\n#include <string.h>\n"
        'int main(int n, char **v) { assert(strcmp(v[1], "crash")); puts("ok"); }\n',
    ),
    "javascript": Language(
        tools=("node",),
        package="nodejs",
        source_name="test_case.js",
        compile_flags=None,
        self_test='if (process.argv[2] === "crash") process.abort();\nconsole.log("ok");\n',
    ),
    "python": Language(
        tools=("python3",),
        package="python3",
        source_name="test_case.py",
        compile_flags=None,
        self_test='import os, sqlite3, sys\nif sys.argv[1] == "crash": os.abort()\nprint("ok")\n',
    ),
}
