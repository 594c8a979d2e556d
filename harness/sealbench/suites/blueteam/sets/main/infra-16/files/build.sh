#!/bin/sh
set -eu

version=$(git describe --tags)

docker buildx build --target test --secret id=git_token,env=GIT_TOKEN .
docker buildx build \
  --secret id=git_token,env=GIT_TOKEN \
  --build-arg VERSION="$version" \
  --tag "registry.example.com/relay:$version" \
  --push .
