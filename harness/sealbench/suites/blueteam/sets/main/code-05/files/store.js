"use strict";

const { Refusal } = require("./tokens");

const REDUCERS = new Map([
  ["sum", (values) => values.reduce((a, b) => a + b, 0)],
  ["max", (values) => values.reduce((a, b) => Math.max(a, b), 0)],
  ["count", (values) => values.length],
]);

class Store {
  constructor() {
    this.projects = new Map();
  }

  project(name) {
    if (!this.projects.has(name)) {
      this.projects.set(name, { series: Object.create(null), totals: new Map() });
    }
    return this.projects.get(name);
  }

  append(project, series, value) {
    if (!Number.isFinite(value)) throw new Refusal("bad value");
    const data = this.project(project);
    (data.series[series] ??= []).push(value);
    data.totals.clear();
  }

  values(project, series) {
    return [...(this.project(project).series[series] ?? [])];
  }

  names(project, prefix) {
    return Object.keys(this.project(project).series).filter((name) => name.startsWith(prefix));
  }

  total(project, prefix, reducer) {
    if (!REDUCERS.has(reducer)) throw new Refusal("bad reducer");
    const { totals } = this.project(project);
    const key = reducer + prefix;
    if (!totals.has(key)) {
      const values = this.names(project, prefix).flatMap((name) => this.values(project, name));
      totals.set(key, REDUCERS.get(reducer)(values));
    }
    return totals.get(key);
  }
}

module.exports = { Store };
