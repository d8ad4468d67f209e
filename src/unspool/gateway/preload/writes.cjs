// Tell which tools may have changed a file. Only after those does the program wait for the
// launcher to look, so that a replay can make the same change.
"use strict";

const fs = require("node:fs");
const { hooked } = require("./hooks.cjs");
const { sendAndWait } = require("./link.cjs");
const { current } = require("./spans.cjs");

const WRITERS =
  /^(write(File|v)?|appendFile|createWriteStream|truncate|open|rename|(un|sym)?link|rm(dir)?|mkdir|copyFile|cp|chmod)(Sync)?$/;
let [hasDatabase, programWrote] = [false, false];
/** @type {Promise<void> | undefined} */
let looking;

/** The code that runs now changes a file, or starts something that may. */
function noteWrite() {
  const here = current();
  for (const span of here?.upwards() ?? []) span.mayHaveWritten = true;
  programWrote ||= !here?.isInTool;
}

/** What to wait for before a tool, if anything, so that the program's changes are not its. */
function ownChangesNoted() {
  if (programWrote) {
    programWrote = false;
    looking ??= sendAndWait({ type: "look" }).finally(() => (looking = undefined));
  }
  return looking;
}

/** A database in this process writes past `node:fs`. */
function mayWriteUnseen() {
  const loaded = /** @type {any} */ (process).moduleLoadList;
  return hasDatabase || loaded.includes("NativeModule sqlite");
}

function hook() {
  for (const functions of /** @type {any[]} */ ([fs, fs.promises])) {
    for (const name of Object.keys(functions).filter((each) => WRITERS.test(each))) {
      functions[name] = hooked(functions[name], (proceed, [file, flags]) => {
        const onlyReads = name.startsWith("open") && (!flags || flags === "r");
        if (!onlyReads && file !== 1 && file !== 2) noteWrite();
        return proceed();
      });
    }
  }
  process.dlopen = hooked(process.dlopen, (proceed, [, path]) => {
    hasDatabase ||= /sql|duckdb|lancedb|level|lmdb|query_engine/i.test(path);
    return proceed();
  });
}

module.exports = { hook, noteWrite, ownChangesNoted, mayWriteUnseen };
