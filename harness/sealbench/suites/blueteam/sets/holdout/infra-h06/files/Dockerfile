# syntax=docker/dockerfile:1
FROM php:8.3-cli-bookworm AS base
RUN apt-get update \
 && apt-get install -y --no-install-recommends libicu-dev unzip \
 && docker-php-ext-install intl pdo_mysql opcache \
 && rm -rf /var/lib/apt/lists/*
COPY docker/php.ini /usr/local/etc/php/conf.d/shop.ini

FROM base AS vendor
COPY --from=composer:2.8 /usr/bin/composer /usr/bin/composer
WORKDIR /build
COPY composer.json composer.lock auth.json ./
RUN composer install --no-dev --no-scripts --no-autoloader --prefer-dist
COPY bin ./bin
COPY src ./src
COPY templates ./templates
RUN composer dump-autoload --classmap-authoritative

FROM node:22-slim AS assets
USER node
WORKDIR /home/node
COPY --chown=node package.json package-lock.json ./
COPY --chown=node assets ./assets
RUN npm ci && npm run build

FROM base AS runtime
ENV APP_ENV=prod
WORKDIR /var/www/shop
COPY --from=vendor /build ./
COPY --from=assets /home/node/dist ./public/assets
RUN mkdir -p var/cache var/log \
 && chown -R www-data:www-data var

STOPSIGNAL SIGTERM
CMD ["php", "bin/console", "messenger:consume", "orders", "--time-limit=3600"]
