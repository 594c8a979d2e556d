"use strict";

const crypto = require("crypto");
const { KeyRing } = require("./keyring");

const LEEWAY_SECONDS = 30;
const MAX_TOKEN_LENGTH = 4096;

class TokenError extends Error {}

const ALGORITHMS = new Map([
  ["RS256", (data, signature, key) => crypto.verify("sha256", data, key, signature)],
  [
    "HS256",
    (data, signature, key) => {
      const expected = crypto.createHmac("sha256", key).update(data).digest();
      return signature.length === expected.length && crypto.timingSafeEqual(signature, expected);
    },
  ],
]);

function decodePart(part) {
  try {
    const value = JSON.parse(Buffer.from(part, "base64url").toString("utf8"));
    if (value && typeof value === "object") return value;
  } catch {
    // reported below
  }
  throw new TokenError("malformed token");
}

class TokenVerifier {
  constructor(config, now = () => Date.now() / 1000) {
    this.audience = config.audience;
    this.keys = new KeyRing(config.keys);
    this.now = now;
  }

  verify(token) {
    if (typeof token !== "string" || token.length > MAX_TOKEN_LENGTH) {
      throw new TokenError("malformed token");
    }
    const parts = token.split(".");
    if (parts.length !== 3) throw new TokenError("malformed token");

    const header = decodePart(parts[0]);
    const check = ALGORITHMS.get(header.alg);
    if (!check) throw new TokenError("unsupported algorithm");
    const key = this.keys.find(header.kid, this.now());
    if (!key) throw new TokenError("unknown key");

    const signed = Buffer.from(`${parts[0]}.${parts[1]}`);
    if (!check(signed, Buffer.from(parts[2], "base64url"), key.material)) {
      throw new TokenError("bad signature");
    }
    return this.accept(decodePart(parts[1]), key);
  }

  accept(claims, key) {
    const now = this.now();
    if (claims.iss !== key.issuer) throw new TokenError("wrong issuer");
    if (![claims.aud].flat().includes(this.audience)) throw new TokenError("wrong audience");
    if (typeof claims.exp !== "number" || claims.exp + LEEWAY_SECONDS < now) {
      throw new TokenError("expired");
    }
    if (claims.nbf !== undefined && !(claims.nbf - LEEWAY_SECONDS <= now)) {
      throw new TokenError("not valid yet");
    }
    if (typeof claims.sub !== "string") throw new TokenError("no subject");
    return { subject: claims.sub, issuer: claims.iss, scopes: String(claims.scope || "").split(" ") };
  }
}

module.exports = { TokenVerifier, TokenError };
