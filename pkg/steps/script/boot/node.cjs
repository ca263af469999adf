// Loaded before a step's script: gives it its values, and has its imports start from its home.
"use strict";
const fs = require("fs");
const Module = require("module");
const path = require("path");
const { pathToFileURL } = require("url");

function* records(file) {
  const data = fs.readFileSync(file);
  for (let at = 0; at < data.length; ) {
    const start = data.indexOf(10, at) + 1;
    const [kind, name, text] = data.toString("utf8", at, start - 1).split(" ");
    const middle = start + Number(name);
    at = middle + Number(text);
    yield [kind, data.toString("utf8", start, middle), data.toString("utf8", middle, at)];
  }
}

// Each whole number that a Number would round has come as a string that starts with mark.
function parseExact(text, mark) {
  if (JSON.rawJSON) {
    BigInt.prototype.toJSON ??= function () {
      return JSON.rawJSON(String(this));
    };
  }
  return JSON.parse(text, (_, value) => (typeof value === "string" && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value));
}

function later(file) {
  let text;
  return () => (text ??= fs.readFileSync(file, "utf8"));
}

// They can be looked up but are not listed: a copy of process.env must still start a program.
function extendEnv(large) {
  process.env = new Proxy(process.env, {
    get: (env, key) => (large.has(key) ? large.get(key)() : env[key]),
    has: (env, key) => large.has(key) || key in env,
    set: (env, key, value) => (large.delete(key), Reflect.set(env, key, value)),
    deleteProperty: (env, key) => (large.delete(key), delete env[key]),
  });
}

function moveHome(entry, home, imports) {
  const standIn = new Module(path.join(home, path.basename(entry)));
  standIn.filename = standIn.id;
  standIn.paths = Module._nodeModulePaths(home);
  const resolve = Module._resolveFilename;
  Module._resolveFilename = function (request, parent, ...rest) {
    return resolve.call(this, request, parent?.filename === entry ? standIn : parent, ...rest);
  };
  globalThis.require ??= Module.createRequire(standIn.id); // for a script that turns out to be a module
  if (imports && require("worker_threads").isMainThread) {
    const [from, to] = [entry, standIn.id].map((file) => JSON.stringify(pathToFileURL(file).href));
    const hook = `export const resolve = (name, context, next) =>
      next(name, context.parentURL?.split("?")[0] === ${from} ? { ...context, parentURL: ${to} } : context)`;
    Module.register?.("data:text/javascript," + encodeURIComponent(hook));
  }
}

// A process that the script forked may start after the step has ended.
if (fs.existsSync(process.env.BRAIDRUN_BUNDLE)) {
  const values = [];
  const large = new Map();
  let imports = false;
  for (const [kind, name, text] of records(process.env.BRAIDRUN_BUNDLE)) {
    if (kind === "text") values.push(text);
    if (kind === "json") values.push(JSON.parse(text));
    if (kind === "exact") values.push(parseExact(text, name));
    if (kind === "env") large.set(name, () => text);
    if (kind === "later") large.set(name, later(text));
    if (kind === "imports") imports = true;
    if (kind === "home" && path.dirname(name) !== text) moveHome(fs.realpathSync(name), text, imports);
  }
  Object.defineProperty(globalThis, "_braidrun", { value: values });
  if (large.size > 0) extendEnv(large);
}
