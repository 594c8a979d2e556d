"use strict";

const crypto = require("crypto");
const { authentic } = require("./signature");

const STAGES = ["announced", "collected", "in_transit", "out_for_delivery", "delivered"];
const SHARDS = 16;

// Spreads parcels over the notification queues.
function shardOf(parcelId) {
  return crypto.createHash("md5").update(parcelId).digest()[0] % SHARDS;
}

function retryDelay() {
  return 30 + Math.floor(Math.random() * 30);
}

class CarrierHook {
  constructor(secret, notify, now = () => Date.now() / 1000) {
    if (typeof secret !== "string" || secret.length < 32) throw new Error("secret is not set");
    this.secret = secret;
    this.notify = notify;
    this.now = now;
    this.stages = new Map();
  }

  receive(headers, body) {
    if (!authentic(this.secret, headers["x-carrier-signature"], body, this.now())) {
      return { status: 401, headers: {} };
    }
    let event;
    try {
      event = JSON.parse(body.toString("utf8"));
    } catch {
      return { status: 400, headers: {} };
    }
    const stage = STAGES.indexOf(event?.stage);
    if (stage < 0 || typeof event.parcel !== "string") return { status: 400, headers: {} };

    // Events arrive late and twice; a parcel only ever moves forward.
    if (stage <= (this.stages.get(event.parcel) ?? -1)) return { status: 200, headers: {} };
    try {
      this.notify(shardOf(event.parcel), event.parcel, event.stage);
    } catch {
      return { status: 503, headers: { "retry-after": String(retryDelay()) } };
    }
    this.stages.set(event.parcel, stage);
    return { status: 200, headers: {} };
  }

  stageOf(parcelId) {
    return STAGES[this.stages.get(parcelId)] ?? "unknown";
  }
}

module.exports = { CarrierHook };
