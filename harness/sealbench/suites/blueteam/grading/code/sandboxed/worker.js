// Holds the JavaScript under review, and makes the calls that probe.py asks for. Not trusted.
"use strict";

const fs = require("fs");
const path = require("path");

const [requests, replies] = process.argv.slice(2).map(Number);
const objects = [{ load: (file) => keep(require(path.resolve("/tmp/job/src", file))) }];
const chunk = Buffer.alloc(1 << 16);

function keep(object) {
  return { $object: objects.push(object) - 1 };
}

function encode(key, converted) {
  const value = this[key];
  if (Buffer.isBuffer(value)) return { $bytes: value.toString("hex") };
  if (converted === undefined) return null;
  if (converted === null || typeof converted !== "object" || Array.isArray(value)) return converted;
  const prototype = Object.getPrototypeOf(converted);
  const isData = prototype === null || prototype === Object.prototype;
  const hasMethods = Object.values(converted).some((member) => typeof member === "function");
  return isData && !hasMethods ? converted : keep(converted);
}

function decode(key, value) {
  if (value === null || typeof value !== "object") return value;
  if ("$bytes" in value) return Buffer.from(value.$bytes, "hex");
  if ("$object" in value) return objects[value.$object];
  if ("$callback" in value) return (...given) => callBack(value.$callback, given);
  return value;
}

function send(message) {
  fs.writeFileSync(replies, JSON.stringify(message, encode) + "\n");
}

// The two sides take turns, and probe.py writes only ASCII.
function receive() {
  let line = "";
  while (!line.endsWith("\n")) {
    const length = fs.readSync(requests, chunk);
    if (length === 0) process.exit(0);
    line += chunk.toString("latin1", 0, length);
  }
  return JSON.parse(line, decode);
}

function callBack(callback, given) {
  send({ callback, arguments: given });
  const reply = receive();
  if (Object.keys(reply).includes("error")) throw new Error(reply.error);
  return reply.value;
}

async function call([number, name, given]) {
  try {
    const target = objects[number];
    const isClass = /^class\b/.test(String(target[name]));
    return { value: await (isClass ? new target[name](...given) : target[name](...given)) };
  } catch (error) {
    return { error: String(error) };
  }
}

// A stray rejection in a promise chain is the code's own affair.
process.on("unhandledRejection", () => {});

(async () => {
  for (;;) send(await Promise.all(receive().map(call)));
})();
