"use strict";

const { CorsPolicy } = require("./cors");

class Api {
  // config: { origins: ["https://ledger.example", "https://*.ledger.example", ...] }
  constructor(config, accounts) {
    this.cors = new CorsPolicy(config.origins);
    this.accounts = accounts;
  }

  async handle(method, path, headers, user) {
    const cors = this.cors.headersFor(headers.origin);
    if (method === "OPTIONS") {
      return { status: 204, headers: { ...cors, ...this.cors.preflight(headers.origin) }, body: "" };
    }
    const [status, data] = await this.route(method, path, headers, user);
    return {
      status,
      headers: { ...cors, "content-type": "application/json", "cache-control": "no-store" },
      body: JSON.stringify(data),
    };
  }

  async route(method, path, headers, user) {
    if (path === "/health") return [200, { ok: true }];
    if (!user) return [401, { error: "sign in" }];
    if (method === "GET" && path === "/balances") {
      return [200, await this.accounts.balances(user.id)];
    }
    if (method === "POST" && path === "/refresh") {
      if (!this.cors.allows(headers.origin)) return [403, { error: "origin not allowed" }];
      await this.accounts.refresh(user.id);
      return [202, { started: true }];
    }
    return [404, { error: "not found" }];
  }
}

module.exports = { Api };
