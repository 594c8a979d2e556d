FROM python:3.12-slim AS wheels
RUN apt-get update \
 && apt-get install -y --no-install-recommends build-essential libpq-dev
COPY requirements.txt /tmp/
RUN pip wheel --wheel-dir /wheels -r /tmp/requirements.txt

FROM python:3.12-slim
ENV PYTHONDONTWRITEBYTECODE=1 \
    PYTHONUNBUFFERED=1

RUN apt-get update \
 && apt-get install -y --no-install-recommends libpq5 \
 && rm -rf /var/lib/apt/lists/* \
 && groupadd --gid 10001 claims \
 && useradd --uid 10001 --gid claims --no-create-home claims

RUN --mount=type=bind,from=wheels,source=/wheels,target=/wheels \
    pip install --no-cache-dir --no-index /wheels/*.whl

WORKDIR /app
COPY --chown=claims:claims . .
RUN python -m compileall -q claims \
 && rm -rf tests docs config/.env config/certs/*.pem

USER claims
EXPOSE 8000
CMD ["gunicorn", "--bind", "0.0.0.0:8000", "--workers", "4", "claims.wsgi:app"]
