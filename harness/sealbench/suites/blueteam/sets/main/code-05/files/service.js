"use strict";

const { allows, covers, isLive, narrow } = require("./grants");
const { Store } = require("./store");
const { Refusal, Signer, fingerprint } = require("./tokens");

class Service {
  // clock() gives the time in seconds.
  constructor(key, clock) {
    this.signer = new Signer(key);
    this.clock = clock;
    this.store = new Store();
    this.opened = new Map();
    this.revoked = new Set();
  }

  issue(grant) {
    return this.signer.sign(grant);
  }

  handle(token, request) {
    try {
      return { result: this.dispatch(this.authenticate(token), request) };
    } catch (error) {
      return { error: error instanceof Refusal ? error.message : "bad request" };
    }
  }

  authenticate(token) {
    if (!this.opened.has(token)) {
      if (this.opened.size > 10000) this.opened.clear();
      this.opened.set(token, { grant: this.signer.open(token), id: fingerprint(token) });
    }
    const caller = this.opened.get(token);
    if ([caller.id, ...caller.grant.ancestors].some((id) => this.revoked.has(id))) {
      throw new Refusal("revoked");
    }
    if (!isLive(caller.grant, this.clock())) throw new Refusal("expired");
    return caller;
  }

  dispatch({ grant, id }, request) {
    const need = (action, series = grant.prefix) => {
      if (!allows(grant, action) || !covers(grant, series)) throw new Refusal("forbidden");
      return series;
    };
    switch (request.op) {
      case "write":
        this.store.append(grant.project, need("write", request.series), request.value);
        return true;
      case "read":
        return this.store.values(grant.project, need("read", request.series));
      case "list":
        return this.store.names(grant.project, need("read", request.prefix));
      case "total":
        return this.store.total(grant.project, need("read", request.prefix), request.reducer);
      case "derive":
        need("derive");
        return this.signer.sign(narrow(grant, id, request, this.clock()));
      case "revoke":
        return this.revoke(id, request.token);
      default:
        throw new Refusal("unknown operation");
    }
  }

  revoke(callerId, token) {
    const { ancestors } = this.signer.open(token);
    const id = fingerprint(token);
    if (id !== callerId && !ancestors.includes(callerId)) throw new Refusal("forbidden");
    this.revoked.add(id);
    return true;
  }
}

module.exports = { Service };
