"use strict";

const path = require("path");

const TYPES = new Map([
  [".html", "text/html; charset=utf-8"],
  [".css", "text/css; charset=utf-8"],
  [".js", "text/javascript; charset=utf-8"],
  [".json", "application/json"],
  [".png", "image/png"],
  [".txt", "text/plain; charset=utf-8"],
]);

function contentType(file) {
  return TYPES.get(path.extname(file).toLowerCase()) || "application/octet-stream";
}

function etagOf(stat) {
  return `W/"${stat.size.toString(16)}-${Math.floor(stat.mtimeMs).toString(16)}"`;
}

// Only single ranges; anything else gets the whole file.
function parseRange(header, size) {
  const match = /^bytes=(\d{1,12})-(\d{0,12})$/.exec(header || "");
  if (!match) return null;
  const start = Number(match[1]);
  const end = Math.min(match[2] ? Number(match[2]) : size - 1, size - 1);
  return start <= end ? { start, end } : null;
}

module.exports = { contentType, etagOf, parseRange };
