"""The one recipe that builds llama-server: natively, in the image and in the GPU check.

This folder imports only the standard library and itself, so a copy of it runs anywhere:

    python -m _recipe server OUT --work WORK
    python -m _recipe cuda   OUT --work WORK --for 89-real
    python -m _recipe vulkan OUT --work WORK

`server` makes the programs, for the CPU. A GPU back end is a plug-in: build it into the same OUT,
in either order, and the programs load it. OUT can then be moved, and named in
SEALBENCH_SERVER_BUILD. A build that was stopped goes on from what WORK holds.

With `--source FOLDER --toolkit /usr/local/cuda --own-tools`, nothing is downloaded and uv is not
needed. PATH must then hold cmake (3.24 or later) and ninja. FOLDER is what `fetch_source` makes,
of which only vendor/llama.cpp is needed, less its models, tests, examples and unused back ends.
The same steps are functions in `programs`, `cuda` and `vulkan`.
"""
