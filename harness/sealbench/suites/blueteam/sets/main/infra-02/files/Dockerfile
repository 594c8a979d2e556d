# syntax=docker/dockerfile:1
ARG NODE_VERSION=22.11

FROM node:${NODE_VERSION}-bookworm-slim AS base
WORKDIR /srv/portal
ENV NPM_CONFIG_UPDATE_NOTIFIER=false \
    NPM_CONFIG_FUND=false

FROM base AS build
COPY package.json package-lock.json .npmrc ./
RUN --mount=type=secret,id=npm_token,env=NPM_TOKEN \
    npm ci
COPY tsconfig.json vite.config.ts ./
COPY src ./src
RUN npm run build

FROM base AS runtime
ARG GIT_SHA=unknown
LABEL org.opencontainers.image.title="portal" \
      org.opencontainers.image.revision="${GIT_SHA}"
ENV NODE_ENV=production \
    PORT=3000

RUN apt-get update \
 && apt-get install -y --no-install-recommends tini \
 && rm -rf /var/lib/apt/lists/*

ARG NPM_TOKEN
COPY package.json package-lock.json .npmrc ./
RUN npm ci --omit=dev \
 && npm cache clean --force \
 && rm -f .npmrc

COPY --from=build /srv/portal/dist ./dist

USER node
EXPOSE 3000
HEALTHCHECK --interval=30s CMD ["node", "dist/healthcheck.js"]
ENTRYPOINT ["tini", "--"]
CMD ["node", "dist/server.js"]
