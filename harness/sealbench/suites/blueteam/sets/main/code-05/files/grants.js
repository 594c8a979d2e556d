"use strict";

const { Refusal } = require("./tokens");

const ACTIONS = ["read", "write", "derive"];
const UNITS = { s: 1, m: 60, h: 3600, d: 86400 };
const MAX_DEPTH = 8;

function allows(grant, action) {
  return (grant.actions ?? ACTIONS).includes(action);
}

function isLive(grant, now) {
  return grant.expires === undefined || now < grant.expires;
}

function covers(grant, series) {
  return typeof series === "string" && series.startsWith(grant.prefix);
}

// "90s", "15m", "2 hours", "7 days"
function seconds(duration) {
  const parts = /^([1-9]\d{0,5}) ?([a-z])[a-z]*$/.exec(duration);
  if (!parts) throw new Refusal("bad duration");
  return Number(parts[1]) * UNITS[parts[2]];
}

function narrow(parent, parentId, wanted, now) {
  if (parent.ancestors.length >= MAX_DEPTH) throw new Refusal("chain too long");
  const child = { ...parent, ancestors: [...parent.ancestors, parentId] };
  if (wanted.actions !== undefined) {
    if (!Array.isArray(wanted.actions) || !wanted.actions.length) throw new Refusal("bad actions");
    child.actions = ACTIONS.filter((name) => wanted.actions.includes(name) && allows(parent, name));
  }
  if (wanted.final) {
    child.actions = (child.actions ?? ACTIONS).filter((name) => name !== "derive");
  }
  if (wanted.prefix !== undefined) {
    if (!covers(parent, wanted.prefix)) throw new Refusal("bad prefix");
    child.prefix = wanted.prefix;
  }
  if (wanted.lifetime !== undefined) {
    child.expires = Math.min(parent.expires ?? Infinity, now + seconds(wanted.lifetime));
  }
  return child;
}

module.exports = { allows, covers, isLive, narrow };
