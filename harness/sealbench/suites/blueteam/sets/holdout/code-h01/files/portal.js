"use strict";

const crypto = require("crypto");
const { Accounts, confirm, undo, want } = require("./accounts");
const { Challenges } = require("./challenges");
const { Seals } = require("./seals");

const OPEN = ["register", "password", "code", "confirm"];
const SIGNED_IN = ["remember", "forgetBrowsers", "setPhone", "setMail", "undoMail", "documents"];

class Portal {
  // customers: [[domain, documents]]; send(to, text) mails or texts; clock() gives seconds.
  constructor(customers, send, clock) {
    this.customers = new Map(customers);
    this.send = send;
    this.accounts = new Accounts();
    this.challenges = new Challenges(clock);
    this.seals = new Seals();
    this.sessions = new Map();
  }

  handle(request) {
    try {
      const account = this.sessions.get(request.session);
      if (!OPEN.includes(request.op) && !(account && SIGNED_IN.includes(request.op))) {
        throw new Error("denied");
      }
      return { result: this[request.op](request, account) ?? true };
    } catch {
      return { error: "refused" };
    }
  }

  register(request) {
    this.accounts.create(request);
  }

  password({ name, password, browser }) {
    const account = this.accounts.check(name, password);
    const [id, generation] = this.seals.open("browser", browser);
    if (id === account.id && generation === account.browsers) return this.admit(account);
    const { ticket, code } = this.challenges.start(account);
    this.send(account.phone, code);
    return { ticket };
  }

  code({ ticket, code }) {
    return this.admit(this.challenges.answer(ticket, code));
  }

  admit(account) {
    const session = crypto.randomUUID();
    this.sessions.set(session, account);
    return { session };
  }

  remember(request, account) {
    return this.seals.seal("browser", account.id, account.browsers);
  }

  forgetBrowsers(request, account) {
    account.browsers += 1;
  }

  setPhone({ phone }, account) {
    if (typeof phone !== "string" || !phone) throw new Error("bad number");
    account.phone = phone;
  }

  setMail({ address }, account) {
    want(account.mail, address);
    this.send(address, this.seals.seal("mail", account.id, account.mail.turn));
  }

  undoMail(request, account) {
    undo(account.mail);
  }

  confirm({ link }) {
    const [id, turn] = this.seals.open("mail", link);
    confirm(this.accounts.byId.get(id).mail, turn);
  }

  documents(request, account) {
    return this.customers.get(account.mail.address?.split("@")[1]) ?? [];
  }
}

module.exports = { Portal };
