"use strict";

const { exec } = require("child_process");

const OPTIONS = {
  shell: "/bin/sh",
  env: { PATH: "/usr/bin:/bin", LC_ALL: "C" },
  timeout: 10_000,
  maxBuffer: 1 << 20,
};

function quote(word) {
  return "'" + word.split("'").join("'\\''") + "'";
}

function pipeline(stages) {
  return new Promise((resolve, reject) => {
    exec(stages.join(" | "), OPTIONS, (error, stdout) => {
      if (error) reject(new Error("the search failed"));
      else resolve(stdout);
    });
  });
}

module.exports = { quote, pipeline };
