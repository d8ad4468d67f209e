// Sets every hook of this thread.
"use strict";

const { realpathSync } = require("node:fs");
const { settings, send } = require("./link.cjs");

// Their requests and their output are not the program's.
const PACKAGE_MANAGERS = /\/(np[mx]-cli|yarn(-[\d.]+)?|pnp[mx]|corepack|dist\/np[mx])\.[cm]?js$/;

function isPackageManager() {
  try {
    return PACKAGE_MANAGERS.test(realpathSync(process.argv[1]));
  } catch {
    return false;
  }
}

if (settings.socket) {
  const onlyStarts = isPackageManager();
  require("./children.cjs").hook(onlyStarts);
  if (!onlyStarts) {
    require("./fetch.cjs").hook();
    require("./http.cjs").hook();
    require("./surroundings.cjs").hook();
    if (settings.keeps_seeds) require("./chance.cjs").hook();
    require("./writes.cjs").hook();
    require("./modules.cjs").hook([
      require("./libraries/ai.cjs"),
      require("./libraries/langchain.cjs"),
      require("./libraries/openai-agents.cjs"),
      require("./libraries/undici.cjs"),
    ]);
    // Also a program that made no call was watched.
    process.on("exit", (code) => send({ type: "exit", code }));
  }
}
