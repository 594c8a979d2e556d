# syntax=docker/dockerfile:1
ARG SENTRY_TOKEN
ARG RELEASE=dev

FROM python:3.12-slim AS base
ENV PYTHONDONTWRITEBYTECODE=1 \
    PYTHONUNBUFFERED=1 \
    PATH=/opt/venv/bin:$PATH
RUN apt-get update \
 && apt-get install -y --no-install-recommends libpq5 \
 && rm -rf /var/lib/apt/lists/* \
 && groupadd --gid 10001 claims \
 && useradd --uid 10001 --gid claims --create-home claims
WORKDIR /app

FROM base AS packages
COPY requirements.txt /tmp/
RUN --mount=type=secret,id=netrc \
    python -m venv /opt/venv \
 && cp /run/secrets/netrc ~/.netrc \
 && pip install --no-cache-dir -r /tmp/requirements.txt \
 && rm ~/.netrc

FROM packages AS geo
COPY tools/geo /opt/geo
RUN python /opt/geo/fetch.py --out /var/lib/geo

FROM node:22-slim AS web
WORKDIR /web
COPY web/package.json web/package-lock.json web/.npmrc ./
RUN npm ci
COPY web/ ./
RUN npm run build \
 && mkdir -p /out \
 && cp -r public /out/static
ARG SENTRY_TOKEN
ARG RELEASE
RUN npm run upload-sourcemaps -- --release "$RELEASE"

FROM geo AS app
COPY claims ./claims
COPY config ./config
RUN python -m compileall -q claims \
 && rm -rf /opt/geo/*.key /tmp/*

FROM app AS test
COPY . /src
RUN --mount=type=secret,id=netrc \
    cp /run/secrets/netrc ~/.netrc \
 && pip install pytest \
 && cd /src && pytest --junitxml=/reports/junit.xml

FROM base AS bundle
COPY --from=web /out /bundle
COPY --from=web /web/dist /bundle/static/js
RUN rm -f /bundle/static/.env* /bundle/static/js/*.map

FROM app AS runtime
ARG RELEASE
LABEL org.opencontainers.image.version="${RELEASE}"
ENV SENTRY_RELEASE=${RELEASE} \
    SENTRY_TOKEN_FILE=/run/secrets/sentry
COPY --from=bundle /bundle ./
USER claims
EXPOSE 8000
CMD ["gunicorn", "--bind", "0.0.0.0:8000", "claims.wsgi:app"]
