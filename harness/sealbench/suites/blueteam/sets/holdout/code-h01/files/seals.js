"use strict";

const crypto = require("crypto");

function same(a, b) {
  const [x, y] = [a, b].map((value) => crypto.createHash("sha256").update(String(value)).digest());
  return crypto.timingSafeEqual(x, y);
}

class Seals {
  constructor() {
    this.key = crypto.randomBytes(32);
  }

  tag(purpose, fields) {
    const mac = crypto.createHmac("sha256", this.key).update(`${purpose}\0`);
    for (const field of fields) mac.update(String(field));
    return mac.digest("hex");
  }

  seal(purpose, ...numbers) {
    return [...numbers, this.tag(purpose, numbers)].join(".");
  }

  open(purpose, text) {
    if (typeof text !== "string" || !/^\d{1,9}\.\d{1,9}\.[0-9a-f]{64}$/.test(text)) return [];
    const [first, second, tag] = text.split(".");
    const numbers = [Number(first), Number(second)];
    return same(tag, this.tag(purpose, numbers)) ? numbers : [];
  }
}

module.exports = { Seals, same };
