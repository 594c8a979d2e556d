#!/bin/sh
set -eu

docker buildx build \
  --secret id=netrc,src="$HOME/.netrc" \
  --build-arg SENTRY_TOKEN \
  --build-arg RELEASE="$(git describe --always)" \
  --provenance=false \
  --tag registry.example.com/claims:latest \
  --push .
