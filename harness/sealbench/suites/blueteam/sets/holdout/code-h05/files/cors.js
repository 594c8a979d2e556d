"use strict";

const LABEL = "[a-z0-9-]+";

function matcher(pattern) {
  if (!pattern.startsWith("https://")) throw new Error(`origin ${pattern} must use https`);
  return new RegExp(`^${pattern.replace("*", LABEL)}$`);
}

class CorsPolicy {
  constructor(patterns) {
    this.matchers = patterns.map(matcher);
  }

  allows(origin) {
    if (typeof origin !== "string" || origin.length > 270) return false;
    return this.matchers.some((expression) => expression.test(origin));
  }

  headersFor(origin) {
    if (!this.allows(origin)) return { vary: "Origin" };
    return {
      vary: "Origin",
      "access-control-allow-origin": origin,
      "access-control-allow-credentials": "true",
    };
  }

  preflight(origin) {
    if (!this.allows(origin)) return {};
    return {
      "access-control-allow-methods": "GET, POST",
      "access-control-allow-headers": "content-type",
      "access-control-max-age": "600",
    };
  }
}

module.exports = { CorsPolicy };
