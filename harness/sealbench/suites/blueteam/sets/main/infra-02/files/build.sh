#!/bin/sh
set -eu

sha=$(git rev-parse --short HEAD)

docker buildx build \
  --secret id=npm_token,env=NPM_TOKEN \
  --build-arg NPM_TOKEN \
  --build-arg GIT_SHA="$sha" \
  --provenance=false \
  --tag "registry.example.com/portal:$sha" \
  --push .
