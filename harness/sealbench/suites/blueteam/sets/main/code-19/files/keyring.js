"use strict";

// Each entry is { kid, issuer, retiresAt? } with either publicKey (PEM text) or secret (text).
class KeyRing {
  constructor(entries) {
    this.byId = new Map();
    for (const entry of entries) {
      if (this.byId.has(entry.kid)) throw new Error(`duplicate key id ${entry.kid}`);
      if (!entry.publicKey && (entry.secret || "").length < 32) {
        throw new Error(`key ${entry.kid} is missing or too short`);
      }
      this.byId.set(entry.kid, {
        issuer: entry.issuer,
        material: entry.publicKey || entry.secret,
        retiresAt: entry.retiresAt ?? Infinity,
      });
    }
  }

  find(kid, now) {
    const key = this.byId.get(kid);
    return key && now < key.retiresAt ? key : undefined;
  }
}

module.exports = { KeyRing };
