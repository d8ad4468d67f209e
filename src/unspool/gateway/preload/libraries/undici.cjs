// The package behind Node's `fetch`. Programs use its own for a proxy or a client certificate.
"use strict";

const { fetchHook } = require("../fetch.cjs");

/** @type {import("../types").Library} */
module.exports = {
  name: "undici",
  files: /\/node_modules\/undici\/index\.js$/,
  hooks: { "module.exports.fetch": fetchHook(() => Response) },
};
