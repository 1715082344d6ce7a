// Usage: node wesl.mjs PACKAGE (--version | JOBS.json)
// Links WESL modules into WGSL with the npm package `wesl`, and writes N.json for the Nth job: the
// text with the origin of each line, or else the errors. It reads no file but JOBS.json.
import { readFileSync, writeFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

import { withoutBlocks } from "./wesl_blocks.mjs";

const [folder, request] = process.argv.slice(2);
const wesl = await import(pathToFileURL(join(folder, "dist", "index.js")));

if (request === "--version") {
  writeSync(1, `wesl ${JSON.parse(readFileSync(join(folder, "package.json"))).version}\n`);
  process.exit(0);
}

const { modules, ids, jobs } = JSON.parse(readFileSync(request, "utf8"));
const sources = new Map(Object.entries(modules));
const packageIds = new Map(Object.entries(ids));
const parsed = new Map();
const lineStarts = new Map();

// The linker refuses a name or a literal that is not in the WGSL that it knows, such as wgpu's
// `binding_array` and `1lu`. Each is made an import from a module that is then cut from the output,
// so that the compilers judge it.
const UNKNOWN = "shadergen_unknown";
const WIDE_LITERAL = /(?<![\w.])(?:0[xX][\da-fA-F]+l[ui]|\.?\d[\d.]*(?:[eE][+-]?\d+)?l[uif])\b/g;
const HIDDEN_LITERAL = new RegExp(`${UNKNOWN}_(\\w+)`, "g");
const unknownNames = new Map();

function parse(modulePath, src) {
  const key = `${modulePath} ${src}`;
  if (!parsed.has(key)) {
    parsed.set(key, withAttributeNames(wesl.parseSrcModule({ modulePath, debugFilePath: modulePath, src })));
  }
  return parsed.get(key);
}

/** Makes a variable depend on the names in its attributes, which the linker leaves behind on import. */
function withAttributeNames(module) {
  let names = [];
  (function visit(scope) {
    for (const each of scope.contents) {
      if (each.kind === "ref") names.push(each);
      else if (each.kind === "partial" || each.kind === "scope") {
        const declared = each.contents.find((inner) => inner.dependentScope === each);
        if (declared) each.contents.push(...names.filter(({ refIdentElem }) => refIdentElem.start >= declared.declElem?.start));
        else if (each.kind === "partial") visit(each);
        names = [];
      }
    }
  })(module.rootScope);
  return module;
}

function prepared(modulePath, conditions) {
  if (modulePath === UNKNOWN) {
    const names = new Set([...unknownNames.values()].flatMap((each) => [...each]));
    return [...names].map((name) => `const ${name} = 0;`).join("\n");
  }
  const imports = [...(unknownNames.get(modulePath) ?? [])].map((name) => `import ${UNKNOWN}::${name};`);
  const text = withoutBlocks(sources.get(modulePath), conditions);
  const hide = (literal) => `${UNKNOWN}_${Buffer.from(literal).toString("hex")}`;
  return imports.join("") + text.replace(WIDE_LITERAL, hide);
}

function lineOf(modulePath, src, offset) {
  if (!sources.has(modulePath)) return 0;
  if (!lineStarts.has(src)) lineStarts.set(src, wesl.lineStarts(src));
  return wesl.lineIndexOf(offset, lineStarts.get(src)) + 1;
}

// For each line of the output, the columns at which its origin changes: [column, module, line].
function origins({ dest, sourceMap }) {
  let start = 0;
  return dest.split("\n").map((text) => {
    const spans = [];
    for (const { index } of text.matchAll(/\w+|[^\s\w]+/g)) {
      const { src, position } = sourceMap.destToSrc(start + index);
      const line = lineOf(src.path, src.text, position);
      const last = spans.at(-1);
      if (line && (last?.[1] !== src.path || last[2] !== line)) {
        spans.push([index + 1, src.path, line]);
      }
    }
    start += text.length + 1;
    return spans;
  });
}

function errorsOf(error, root) {
  if (error.diagnostics) {
    const module = error.src.modulePath;
    return error.diagnostics
      .filter(({ severity }) => severity === "error")
      .map(({ message, start }) => ({ message, module, line: lineOf(module, error.src.src, start) }));
  }
  const { file = root, line = 0 } = error.weslLocation ?? {};
  return [{ message: error.message.replace(/ in file: .*/, ""), module: file, line }];
}

/** The output, less the declarations of the unknown names, and with its literals as they were. */
function restored({ dest, sourceMap }) {
  const isOurs = (offset) => sourceMap.destToSrc(offset + "const ".length).src.path === UNKNOWN;
  return dest
    .replace(/const \S+ = 0;/g, (declaration, offset) => (isOurs(offset) ? "" : declaration))
    .replace(HIDDEN_LITERAL, (_, hex) => Buffer.from(hex, "hex").toString());
}

/** Notes a name that the linker could not resolve. False if that is not the error, or is no news. */
function learnt({ message, module }) {
  const name = /^unresolved identifier:? '(\w+)'/.exec(message)?.[1];
  const names = unknownNames.get(module) ?? new Set();
  if (!name || !sources.has(module) || names.has(name)) return false;
  return unknownNames.set(module, names.add(name));
}

async function link(job) {
  const { root, conditions, constants } = job;
  const asked = new Set();
  const resolved = new Map();
  const resolveModule = (path) => {
    const modulePath = path.replace(/^\w+/, (name) => packageIds.get(name) ?? name).replace(/::$/, "");
    asked.add(modulePath);
    if (!resolved.has(modulePath) && (sources.has(modulePath) || modulePath === UNKNOWN)) {
      resolved.set(modulePath, parse(modulePath, prepared(modulePath, conditions)));
    }
    return resolved.get(modulePath);
  };
  try {
    // The linker would take a bare `package` for a module of that name.
    const rootModuleName = root.includes("::") ? root : `${root}::`;
    const options = { resolver: { resolveModule }, rootModuleName, conditions, constants };
    const linked = await wesl.withLoggerAsync(
      () => {},
      () => wesl.link(options),
    );
    return { text: restored(linked), origins: origins(linked), asked: [...asked] };
  } catch (error) {
    const errors = errorsOf(error, root);
    return errors.some(learnt) ? link(job) : { errors, asked: [...asked] };
  }
}

for (const [index, job] of jobs.entries()) {
  writeFileSync(`${index}.json`, JSON.stringify(await link(job)));
}
