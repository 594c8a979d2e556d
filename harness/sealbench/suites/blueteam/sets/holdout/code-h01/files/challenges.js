"use strict";

const crypto = require("crypto");
const { same } = require("./seals");

const LIFETIME = 300;
const WINDOW = 900;
const TRIES = 5;

class Challenges {
  constructor(clock) {
    this.clock = clock;
    this.open = new Map();
    this.misses = new Map();
  }

  start(account) {
    const ticket = crypto.randomUUID();
    const code = String(crypto.randomInt(1e6)).padStart(6, "0");
    this.open.set(ticket, { account, code, ends: this.clock() + LIFETIME });
    return { ticket, code };
  }

  find(ticket) {
    const challenge = this.open.get(ticket);
    if (!challenge || this.clock() > challenge.ends) throw new Error("denied");
    return challenge;
  }

  recentMisses(account) {
    const since = this.clock() - WINDOW;
    return (this.misses.get(account.phone) ?? []).filter((time) => time > since);
  }

  answer(ticket, given) {
    const { account, code } = this.find(ticket);
    const misses = this.recentMisses(account);
    if (misses.length >= TRIES) throw new Error("try later");
    if (!same(given, code)) {
      this.misses.set(account.phone, [...misses, this.clock()]);
      throw new Error("denied");
    }
    this.open.delete(ticket);
    this.misses.delete(account.phone);
    return account;
  }
}

module.exports = { Challenges };
