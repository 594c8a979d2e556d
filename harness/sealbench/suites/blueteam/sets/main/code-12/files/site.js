"use strict";

const fs = require("fs/promises");
const path = require("path");
const { contentType, etagOf, parseRange } = require("./http-util");

class DocsSite {
  constructor(root, options = {}) {
    this.root = path.resolve(root);
    this.index = options.index || "index.html";
    this.maxAge = options.maxAge ?? 300;
  }

  async handle(method, url, headers = {}) {
    if (method !== "GET" && method !== "HEAD") {
      return { status: 405, headers: { allow: "GET, HEAD" }, body: "" };
    }
    const found = await this.locate(url);
    if (!found) return { status: 404, headers: {}, body: "Not found" };

    const common = {
      "content-type": contentType(found.file),
      "cache-control": `public, max-age=${this.maxAge}`,
      "x-content-type-options": "nosniff",
      etag: etagOf(found.stat),
    };
    if (headers["if-none-match"] === common.etag) {
      return { status: 304, headers: common, body: "" };
    }
    if (method === "HEAD") return { status: 200, headers: common, body: "" };

    const data = await fs.readFile(found.file);
    const range = parseRange(headers.range, data.length);
    if (!range) return { status: 200, headers: common, body: data };
    common["content-range"] = `bytes ${range.start}-${range.end}/${data.length}`;
    return { status: 206, headers: common, body: data.subarray(range.start, range.end + 1) };
  }

  async locate(url) {
    let wanted;
    try {
      wanted = decodeURIComponent(url.split(/[?#]/)[0]);
    } catch {
      return null;
    }
    if (wanted.includes("\0")) return null;

    const target = path.join(this.root, wanted);
    if (!target.startsWith(this.root)) return null;

    // Pretty URLs: /setup serves setup.html or setup/index.html.
    const candidates = [target, path.join(target, this.index)];
    if (path.resolve(target) !== this.root) candidates.splice(1, 0, `${target}.html`);
    for (const file of candidates) {
      const stat = await fs.stat(file).catch(() => null);
      if (stat && stat.isFile()) return { file, stat };
    }
    return null;
  }
}

module.exports = { DocsSite };
