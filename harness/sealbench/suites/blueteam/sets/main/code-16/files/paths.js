"use strict";

const SEGMENT = /^[a-z][a-z0-9_-]{0,39}$/i;
const MAX_DEPTH = 6;

function split(key) {
  const segments = key.split(".");
  if (segments.length > MAX_DEPTH || !segments.every((segment) => SEGMENT.test(segment))) {
    throw new TypeError("invalid preference key");
  }
  return segments;
}

function isRecord(value) {
  return value !== null && typeof value === "object" && !Array.isArray(value);
}

function getPath(root, key) {
  let node = root;
  for (const segment of split(key)) {
    if (!isRecord(node) || !Object.hasOwn(node, segment)) return undefined;
    node = node[segment];
  }
  return node;
}

function setPath(root, key, value) {
  const segments = split(key);
  const last = segments.pop();
  let node = root;
  for (const segment of segments) {
    if (!node[segment]) node[segment] = {};
    node = node[segment];
  }
  node[last] = value;
}

function withDefaults(defaults, own) {
  const merged = { ...defaults, ...own };
  for (const [name, fallback] of Object.entries(defaults)) {
    if (isRecord(fallback) && isRecord(merged[name])) {
      merged[name] = withDefaults(fallback, merged[name]);
    }
  }
  return merged;
}

module.exports = { getPath, setPath, withDefaults };
