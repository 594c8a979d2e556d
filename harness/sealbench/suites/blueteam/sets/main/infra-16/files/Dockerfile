# syntax=docker/dockerfile:1
FROM golang:1.23-bookworm AS toolchain
ENV CGO_ENABLED=0 \
    GOPRIVATE=git.example.com \
    GOFLAGS=-mod=readonly
WORKDIR /src

FROM toolchain AS modules
COPY go.mod go.sum ./
RUN --mount=type=secret,id=git_token \
    printf 'machine git.example.com login ci password %s\n' "$(cat /run/secrets/git_token)" \
      > ~/.netrc \
 && chmod 600 ~/.netrc \
 && go mod download

FROM modules AS build
ARG VERSION=dev
COPY . .
RUN go build -trimpath -ldflags "-s -w -X main.version=${VERSION}" -o /out/relay ./cmd/relay

FROM build AS test
RUN go vet ./... && go test ./...

FROM alpine:3.20 AS base
RUN addgroup -S -g 10001 relay \
 && adduser -S -u 10001 -G relay -H relay
USER relay

FROM base
USER root
RUN apk add --no-cache ca-certificates tzdata \
 && mkdir -p /var/spool/relay \
 && chown relay:relay /var/spool/relay
COPY --from=build /out/ /usr/local/bin/
COPY deploy/relay.yaml /etc/relay/relay.yaml
ENV RELAY_SIGNING_KEY_FILE=/run/secrets/signing_key
USER 10001:10001
EXPOSE 8443
ENTRYPOINT ["relay"]
CMD ["--config", "/etc/relay/relay.yaml"]
