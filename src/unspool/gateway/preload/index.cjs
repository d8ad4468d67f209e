// Node runs this before a program that unspool started, and before its workers and children.
// It has to be valid in any Node, since the program's may be too old to be recorded.
"use strict";

var isNode = !process.versions.bun && !process.versions.deno;
if (isNode && parseInt(process.versions.node, 10) >= 20 && process.env.UNSPOOL_GATEWAY) {
  try {
    require("./attach.cjs");
  } catch (error) {
    if (process.env.UNSPOOL_REPLAY) throw error; // It would go on live.
  }
}
