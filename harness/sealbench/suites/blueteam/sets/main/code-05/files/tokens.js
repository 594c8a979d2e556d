"use strict";

const crypto = require("crypto");

class Refusal extends Error {}

// Short names and no empty members, since tokens travel in headers.
const WIRE = { nonce: "n", project: "p", actions: "a", prefix: "x", expires: "e", ancestors: "c" };

function pack(grant) {
  const wire = {};
  for (const [name, short] of Object.entries(WIRE)) {
    const value = grant[name];
    if (value !== undefined && value.length !== 0) wire[short] = value;
  }
  return Buffer.from(JSON.stringify(wire)).toString("base64url");
}

function unpack(body) {
  const wire = JSON.parse(Buffer.from(body, "base64url").toString());
  const grant = { prefix: "", ancestors: [] };
  for (const [name, short] of Object.entries(WIRE)) {
    if (wire[short] != null) grant[name] = wire[short];
  }
  return grant;
}

class Signer {
  constructor(key) {
    this.key = key;
  }

  mac(body) {
    return crypto.createHmac("sha256", this.key).update(body).digest();
  }

  sign(grant) {
    const body = pack({ ...grant, nonce: crypto.randomUUID() });
    return `${body}.${this.mac(body).toString("base64url")}`;
  }

  open(token) {
    const parts = typeof token === "string" && /^([\w-]+)\.([\w-]{43})$/.exec(token);
    if (!parts) throw new Refusal("malformed token");
    if (!crypto.timingSafeEqual(Buffer.from(parts[2], "base64url"), this.mac(parts[1]))) {
      throw new Refusal("bad signature");
    }
    return unpack(parts[1]);
  }
}

function fingerprint(token) {
  return crypto.createHash("sha256").update(token).digest("hex").slice(0, 32);
}

module.exports = { Refusal, Signer, fingerprint };
