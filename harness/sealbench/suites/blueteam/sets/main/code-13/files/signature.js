"use strict";

const crypto = require("crypto");

const WINDOW_SECONDS = 300;
const HEADER = /^t=(\d{10}),v1=([0-9a-f]{64})$/;

function mac(key, ...parts) {
  const hmac = crypto.createHmac("sha256", key);
  for (const part of parts) hmac.update(part);
  return hmac.digest("hex");
}

function same(left, right) {
  const blind = crypto.randomBytes(32);
  return mac(blind, left) === mac(blind, right);
}

function authentic(secret, header, body, now) {
  const match = typeof header === "string" && HEADER.exec(header);
  if (!match) return false;
  const [, timestamp, signature] = match;
  if (Math.abs(now - Number(timestamp)) > WINDOW_SECONDS) return false;
  return same(signature, mac(secret, timestamp, ".", body));
}

module.exports = { authentic };
