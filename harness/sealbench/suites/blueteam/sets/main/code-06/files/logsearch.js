"use strict";

const fs = require("fs/promises");
const path = require("path");
const { quote, pipeline } = require("./shell");

const MAX_MATCHES = 200;
const MAX_RUNNING = 8;

function clamp(value, low, high, fallback) {
  const number = Math.trunc(Number(value));
  return Number.isFinite(number) ? Math.min(Math.max(number, low), high) : fallback;
}

class LogSearch {
  constructor(root) {
    this.root = path.resolve(root);
    this.running = 0;
  }

  // query: { project, build, text, ignoreCase, context, limit }
  async search(projects, query) {
    if (!projects.includes(query.project)) throw new Error("no such project");
    const text = String(query.text ?? "");
    if (!text || text.length > 200 || /[\x00-\x1f]/.test(text)) throw new Error("invalid search");

    const file = await this.logFile(query.project, query.build);
    const flags = ["-a", "-n", "-F", `-C ${clamp(query.context, 0, 5, 0)}`];
    if (query.ignoreCase) flags.push("-i");

    if (this.running >= MAX_RUNNING) throw new Error("busy, try again");
    this.running += 1;
    try {
      const output = await pipeline([
        `${file.endsWith(".gz") ? "gzip -dc" : "cat"} < ${quote(file)}`,
        `grep ${flags.join(" ")} -e ${quote(text)}`,
        `head -n ${clamp(query.limit, 1, MAX_MATCHES, 50)}`,
        "cut -c 1-500",
      ]);
      return parse(output);
    } finally {
      this.running -= 1;
    }
  }

  async logFile(project, build) {
    const folder = path.join(this.root, project);
    const names = await fs.readdir(folder);
    const name = names.find((entry) => entry === `${build}.log` || entry === `${build}.log.gz`);
    if (!name) throw new Error("no such build");
    return path.join(folder, name);
  }
}

function parse(output) {
  return output.split("\n").flatMap((line) => {
    const match = /^(\d+)([:-])(.*)$/s.exec(line);
    return match ? [{ line: Number(match[1]), hit: match[2] === ":", text: match[3] }] : [];
  });
}

module.exports = { LogSearch };
