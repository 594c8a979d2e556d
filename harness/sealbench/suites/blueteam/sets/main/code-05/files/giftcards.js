"use strict";

const crypto = require("crypto");
const { KeyedMutex } = require("./mutex");
const { Ledger } = require("./ledger");

const ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
const FACE_VALUES = [1000, 2500, 5000, 10000];

function newCode() {
  const characters = [...crypto.randomBytes(16)].map((byte) => ALPHABET[byte % ALPHABET.length]);
  return characters.join("").match(/.{4}/g).join("-");
}

class GiftCards {
  constructor(store) {
    this.ledger = new Ledger(store);
    this.cardLocks = new KeyedMutex();
    this.walletLocks = new KeyedMutex();
  }

  async cardBalance(code) {
    const card = await this.ledger.readCard(code);
    return card.cents;
  }

  async walletBalance(customerId) {
    return this.ledger.readWallet(customerId);
  }

  // Moves money from a card into the customer's wallet.
  async redeem(customerId, code, cents) {
    if (typeof code !== "string") throw new TypeError("code must be text");
    if (!Number.isSafeInteger(cents) || cents <= 0) throw new RangeError("invalid amount");

    const remaining = await this.cardLocks.run(code, async () => {
      const card = await this.ledger.readCard(code);
      if (card.frozen) throw new Error("this card is frozen");
      if (card.cents < cents) throw new Error("not enough left on this card");
      await this.ledger.writeCard(code, { ...card, cents: card.cents - cents });
      return card.cents - cents;
    });

    const wallet = await this.#adjustWallet(customerId, cents, "gift card");
    return { remaining, wallet };
  }

  async pay(customerId, cents) {
    if (!Number.isSafeInteger(cents) || cents <= 0) throw new RangeError("invalid amount");
    return this.#adjustWallet(customerId, -cents, "purchase");
  }

  // Turns wallet money into a new card, to give away.
  async buyCard(customerId, cents, greeting = "") {
    if (!FACE_VALUES.includes(cents)) throw new RangeError("choose one of the listed values");
    if (typeof greeting !== "string" || greeting.length > 140) throw new TypeError("invalid greeting");
    await this.#adjustWallet(customerId, -cents, "card bought");
    const code = newCode();
    await this.ledger.writeCard(code, { cents, greeting, frozen: false });
    return code;
  }

  // Sends wallet money to another member of the customer's household.
  async share(customerId, recipientId, cents) {
    if (!Number.isSafeInteger(cents) || cents <= 0) throw new RangeError("invalid amount");
    const household = await this.ledger.readHousehold(customerId);
    if (!household.includes(recipientId)) throw new Error("not in your household");
    const left = await this.#adjustWallet(customerId, -cents, "sent");
    await this.#adjustWallet(recipientId, cents, "received");
    return left;
  }

  async statement(customerId, page = 0) {
    if (!Number.isInteger(page) || page < 0) throw new RangeError("invalid page");
    const entries = await this.ledger.readEntries(customerId);
    return entries.reverse().slice(page * 20, (page + 1) * 20);
  }

  #adjustWallet(customerId, change, reason) {
    return this.walletLocks.run(String(customerId), async () => {
      const balance = (await this.ledger.readWallet(customerId)) + change;
      if (balance < 0) throw new Error("not enough in the wallet");
      await this.ledger.writeWallet(customerId, balance);
      await this.ledger.addEntry(customerId, { change, reason, balance });
      return balance;
    });
  }
}

module.exports = { GiftCards };
