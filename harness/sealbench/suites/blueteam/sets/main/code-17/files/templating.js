"use strict";

const MAX_TEXT = 5000;

class Markup {
  constructor(text) {
    this.text = text;
  }

  toString() {
    return this.text;
  }
}

const raw = (text) => new Markup(text);

function encode(value) {
  if (value instanceof Markup) return value.text;
  return String(value).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

function html(literals, ...values) {
  return raw(literals.reduce((out, literal, i) => out + encode(values[i - 1]) + literal));
}

function fill(template, values) {
  if (typeof template !== "string") return "";
  return template.slice(0, MAX_TEXT).replace(/\{\{([\w.]{1,60})\}\}/g, (whole, path) => {
    let node = values;
    for (const key of path.split(".")) {
      if (node === null || typeof node !== "object" || !Object.hasOwn(node, key)) return "";
      node = node[key];
    }
    return ["string", "number"].includes(typeof node) ? String(node).slice(0, 200) : "";
  });
}

function overlay(base, custom) {
  const merged = {};
  for (const key in base) {
    const value = custom?.[key];
    if (typeof base[key] === "object") merged[key] = overlay(base[key], value);
    else merged[key] = typeof value === typeof base[key] ? value : base[key];
  }
  return merged;
}

module.exports = { fill, html, overlay, raw };
