# The images of the stack: verifier, harness, server-cpu and server (CUDA). See docs/stack.md.

# Any Debian 12 will do. The tag is exact; pass a digest to pin the bytes too.
ARG BASE_IMAGE=docker.io/library/debian:12.11-slim


FROM ${BASE_IMAGE} AS python
RUN apt-get update \
    && apt-get install --yes --no-install-recommends 'python3.11=3.11.2-*' python3 ca-certificates \
    && rm -rf /var/lib/apt/lists/*


FROM python AS compiler
RUN apt-get update \
    && apt-get install --yes --no-install-recommends 'g++-12=12.2.0-*' g++ \
    && rm -rf /var/lib/apt/lists/*


FROM python AS semgrep
RUN apt-get update \
    && apt-get install --yes --no-install-recommends python3-pip \
    && rm -rf /var/lib/apt/lists/*
RUN echo "semgrep==1.51.0 \
--hash=sha256:c7d5cefe9c50345764d633d2d24b357f6753708928a5cf5c9fb807bf80d7e1a0 \
--hash=sha256:595ade2eead340cc0b43589ba04086f4188ce52d008279ffa1cde3bf422131c8" > pin.txt \
    && pip install --no-deps --no-compile --require-hashes -r pin.txt --target /wheel \
    && install -D /wheel/semgrep/bin/semgrep-core /opt/sealbench/semgrep-1.51.0/osemgrep


# sealbench builds this one by itself too, with a builder that runs every stage above it.
FROM compiler AS verifier
RUN apt-get update \
    && apt-get install --yes --no-install-recommends 'nodejs=18.20.*' curl \
    && rm -rf /var/lib/apt/lists/* \
    && find / -xdev -type f -perm /6000 -exec chmod ug-s {} + \
    && rm -rf /home /root /usr/local /usr/src /var/tmp /run/lock \
    && install -d -m 700 /run/private
COPY --from=semgrep /opt/sealbench /opt/sealbench
COPY harness/sealbench/verifier/service.py harness/sealbench/verifier/supervisor.py /run/private/
ENTRYPOINT ["/usr/bin/python3", "-E", "-S", "-B", "/run/private/service.py"]


FROM compiler AS builder
RUN apt-get update \
    && apt-get install --yes --no-install-recommends python3-venv \
    && rm -rf /var/lib/apt/lists/* \
    && python3 -m venv /opt/build
ENV PATH=/opt/build/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
RUN pip install uv==0.14.0
WORKDIR /build


# The recipe of the native build. Only a change to it compiles the server again.
FROM builder AS recipe
COPY server_profiles/sealbench_profiles/_recipe _recipe


# One set of CPU kernels (AVX2 on x86-64) for every machine.
FROM recipe AS llama-cpu
ARG JOBS
RUN python -m _recipe server /opt/llama --work work --jobs "${JOBS:-$(nproc)}" --portable \
    && rm -rf work


# The GPU's kernels are a plug-in, so the GPU server shares its base and its code with the CPU one.
FROM llama-cpu AS llama-cuda
# RTX 20, 30, 40 and 50. Other cards from the A100 on compile the virtual one as they load it.
ARG CUDA_ARCHITECTURES="75-real;80-virtual;86-real;89-real;120a-real"
ARG JOBS
RUN python -m _recipe cuda /opt/llama --work work --jobs "${JOBS:-$(nproc)}" \
        --for "$CUDA_ARCHITECTURES" --no-gpu \
    && rm -rf work


FROM builder AS packages
ENV UV_PROJECT_ENVIRONMENT=/opt/venv UV_PYTHON=/usr/bin/python3 UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --no-install-project


FROM packages AS project
COPY . .
RUN uv build --wheel && uv pip install --no-deps --prefix /opt/project dist/*.whl


FROM python AS runtime
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git libgomp1 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=packages /opt/venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH LANG=C.UTF-8
USER 1000:1000


FROM runtime AS harness
COPY --from=project /opt/project /opt/venv
ENTRYPOINT ["python", "-I", "-m", "sealbench_tui"]


FROM runtime AS server-cpu
COPY --from=llama-cpu /opt/llama /opt/llama
COPY --from=project /opt/project /opt/venv
ENV SEALBENCH_SERVER_BUILD=/opt/llama
ENTRYPOINT ["python", "-I", "-m", "sealbench_profiles._agent", "/run/server"]


FROM server-cpu AS server
COPY --from=llama-cuda /opt/llama /opt/llama
# The NVIDIA Container Toolkit reads these, and refuses to start on a driver that is too old.
ENV NVIDIA_REQUIRE_CUDA="cuda>=13.0" NVIDIA_DRIVER_CAPABILITIES=compute,utility
