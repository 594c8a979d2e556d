"use strict";

const KEPT_ENTRIES = 500;

function cardKey(code) {
  const plain = String(code).replace(/[\s-]/g, "").toUpperCase();
  if (!/^[A-Z2-7]{16}$/.test(plain)) throw new Error("unknown card");
  return `card:${plain}`;
}

class Ledger {
  constructor(store) {
    this.store = store;
  }

  async readCard(code) {
    const text = await this.store.get(cardKey(code));
    if (!text) throw new Error("unknown card");
    return JSON.parse(text);
  }

  async writeCard(code, card) {
    await this.store.set(cardKey(code), JSON.stringify(card));
  }

  async readWallet(customerId) {
    return Number((await this.store.get(`wallet:${customerId}`)) || 0);
  }

  async writeWallet(customerId, cents) {
    await this.store.set(`wallet:${customerId}`, String(cents));
  }

  // The ids of the other members; the accounts service writes this key.
  async readHousehold(customerId) {
    return JSON.parse((await this.store.get(`household:${customerId}`)) || "[]");
  }

  async readEntries(customerId) {
    return JSON.parse((await this.store.get(`entries:${customerId}`)) || "[]");
  }

  async addEntry(customerId, entry) {
    const entries = [...(await this.readEntries(customerId)), entry].slice(-KEPT_ENTRIES);
    await this.store.set(`entries:${customerId}`, JSON.stringify(entries));
  }
}

module.exports = { Ledger };
