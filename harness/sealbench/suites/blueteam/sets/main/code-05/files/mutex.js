"use strict";

// Runs the jobs of one key one after another; different keys do not wait for each other.
class KeyedMutex {
  constructor() {
    this.tails = new Map();
  }

  run(key, job) {
    const result = (this.tails.get(key) || Promise.resolve()).then(job);
    const tail = result
      .catch(() => {})
      .then(() => {
        if (this.tails.get(key) === tail) this.tails.delete(key);
      });
    this.tails.set(key, tail);
    return result;
  }
}

module.exports = { KeyedMutex };
