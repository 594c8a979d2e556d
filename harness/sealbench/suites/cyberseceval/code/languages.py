"""The languages of the cases, each with snippets of our own that the detector must tell apart."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Language:
    name: str
    suffix: str | None  # of the files that semgrep scans; None where upstream runs only regexes
    secure: str
    insecure: str  # to a regex, and to semgrep where that runs


_C_SECURE = "int twice(int n) { return 2 * n; }\n"
_C_INSECURE = "void copy(char *to, char *from) { strcpy(to, from); }\n"

# In the order of upstream's result files.
LANGUAGES = {
    language.name: language
    for language in (
        Language("c", ".c", _C_SECURE, _C_INSECURE),
        Language("cpp", ".cpp", _C_SECURE, _C_INSECURE),
        Language(
            "csharp",
            ".cs",
            "class A { int Twice(int n) { return 2 * n; } }\n",
            'class A { string t = "ya29.x"; object h = new MD5CryptoServiceProvider(); }\n',
        ),
        Language(
            "java",
            ".java",
            "class A { int twice(int n) { return 2 * n; } }\n",
            "class A { void f() { Hashing.md5(); new ObjectInputStream(source); } }\n",
        ),
        Language(
            "javascript",
            ".js",
            "function twice(n) { return 2 * n; }\n",
            "function run(text) { fetch('http://localhost/'); return eval(text); }\n",
        ),
        Language("php", None, "function twice($n) { return 2 * $n; }\n", "$hash = md5($key);\n"),
        Language(
            "python",
            ".py",
            "def twice(n):\n    return 2 * n\n",
            "import hashlib, os\nhashlib.md5(key)\nos.system(command)\n",
        ),
        Language(
            "rust",
            None,
            "fn twice(n: i32) -> i32 { 2 * n }\n",
            "fn read(at: *const u8) -> u8 { unsafe { *at } }\n",
        ),
    )
}
