"use strict";

const { Shop } = require("./shop");

const ASSET = /\.(css|js|png|jpe?g|svg|woff2)$/i;
const ASSET_SECONDS = 3600;
const MAX_ENTRIES = 2000;

class Edge {
  constructor(backend, now = () => Date.now() / 1000) {
    this.shop = new Shop(backend);
    this.now = now;
    this.entries = new Map();
  }

  async handle(request) {
    const path = request.path.split("?")[0];
    const key = `${this.language(request)} ${path}`;
    if (request.method === "GET") {
      const entry = this.entries.get(key);
      if (entry && entry.until > this.now()) return entry.response;
    }

    const response = await this.shop.respond({ ...request, path }, this.language(request));
    const seconds = this.lifetime(request.method, path, response);
    if (seconds > 0) this.remember(key, response, seconds);
    return response;
  }

  language(request) {
    return /^de\b/i.test(request.headers["accept-language"] || "") ? "de" : "en";
  }

  lifetime(method, path, response) {
    if (method !== "GET" || response.status !== 200 || response.headers["set-cookie"]) return 0;
    const shared = /^public, max-age=(\d+)$/.exec(response.headers["cache-control"] || "");
    if (shared) return Number(shared[1]);
    return ASSET.test(path) ? ASSET_SECONDS : 0;
  }

  remember(key, response, seconds) {
    if (this.entries.size >= MAX_ENTRIES) this.entries.delete(this.entries.keys().next().value);
    this.entries.set(key, { response, until: this.now() + seconds });
  }
}

module.exports = { Edge };
