"use strict";

const crypto = require("crypto");
const { same } = require("./seals");

const ADDRESS = /^[a-z0-9._+-]{1,64}@[a-z0-9.-]{1,100}$/;

function stretch(password, salt) {
  return crypto.scryptSync(password, salt, 32).toString("hex");
}

class Accounts {
  constructor() {
    this.byName = new Map();
    this.byId = new Map();
  }

  create({ name, password, phone }) {
    if (![name, password, phone].every((value) => typeof value === "string" && value)) {
      throw new Error("missing field");
    }
    if (this.byName.has(name.toLowerCase())) throw new Error("name in use");
    const salt = crypto.randomBytes(16);
    const account = {
      id: this.byId.size + 1,
      salt,
      hash: stretch(password, salt),
      phone,
      browsers: 1,
      mail: { address: null, wanted: null, turn: 0, earlier: [] },
    };
    this.byName.set(name.toLowerCase(), account);
    this.byId.set(account.id, account);
  }

  check(name, password) {
    const account = this.byName.get(name.toLowerCase());
    if (!account || !same(stretch(password, account.salt), account.hash)) throw new Error("denied");
    return account;
  }
}

// Each change of address is a turn. A link confirms one turn, and a change can be undone.
function want(mail, address) {
  if (typeof address !== "string" || !ADDRESS.test(address)) throw new Error("bad address");
  mail.earlier.push({ wanted: mail.wanted, turn: mail.turn });
  mail.wanted = address;
  mail.turn += 1;
}

function undo(mail) {
  Object.assign(mail, mail.earlier.pop());
}

function confirm(mail, turn) {
  if (!mail.wanted || turn !== mail.turn) throw new Error("stale link");
  Object.assign(mail, { address: mail.wanted, wanted: null, earlier: [] });
}

module.exports = { Accounts, confirm, undo, want };
