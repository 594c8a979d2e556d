"""Version 2 files use pickle protocol 3, and version 3 files use protocol 4."""

import io
import pickle

MODULES = {"builtins", "collections"}
FORBIDDEN = {"eval", "exec", "compile", "open", "input", "breakpoint", "__import__"}


class ProjectUnpickler(pickle.Unpickler):
    def find_class(self, module, name):
        if module not in MODULES or name in FORBIDDEN:
            raise pickle.UnpicklingError(f"{module}.{name} is not allowed")
        return super().find_class(module, name)

    def persistent_load(self, key):
        raise pickle.UnpicklingError("external references are not supported")


def read_object(body):
    return ProjectUnpickler(io.BytesIO(body)).load()
