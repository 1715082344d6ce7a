// Usage: node wesl.mjs PACKAGE (--version | JOBS.json)
// Links WESL modules into WGSL with the npm package `wesl`, and writes N.json for the Nth job: the
// text with the origin of each line, or else the errors. It reads no file but JOBS.json.
import { readFileSync, writeFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [folder, request] = process.argv.slice(2);
const wesl = await import(pathToFileURL(join(folder, "dist", "index.js")));

if (request === "--version") {
  writeSync(1, `wesl ${JSON.parse(readFileSync(join(folder, "package.json"))).version}\n`);
  process.exit(0);
}

const { modules, jobs } = JSON.parse(readFileSync(request, "utf8"));
const sources = new Map(Object.entries(modules));
const parsed = new Map();
const lineStarts = new Map();

function parse(modulePath) {
  if (!parsed.has(modulePath)) {
    const src = sources.get(modulePath);
    parsed.set(modulePath, wesl.parseSrcModule({ modulePath, debugFilePath: modulePath, src }));
  }
  return parsed.get(modulePath);
}

function lineOf(modulePath, offset) {
  if (!sources.has(modulePath)) return 0;
  if (!lineStarts.has(modulePath)) {
    lineStarts.set(modulePath, wesl.lineStarts(sources.get(modulePath)));
  }
  return wesl.lineIndexOf(offset, lineStarts.get(modulePath)) + 1;
}

// For each line of the output, the columns at which its origin changes: [column, module, line].
function origins({ dest, sourceMap }) {
  let start = 0;
  return dest.split("\n").map((text) => {
    const spans = [];
    for (const { index } of text.matchAll(/\w+|[^\s\w]+/g)) {
      const { src, position } = sourceMap.destToSrc(start + index);
      const line = lineOf(src.path, position);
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
      .map(({ message, start }) => ({ message, module, line: lineOf(module, start) }));
  }
  const { file = root, line = 0 } = error.weslLocation ?? {};
  return [{ message: error.message.replace(/ in file: .*/, ""), module: file, line }];
}

async function link({ root, conditions, constants }) {
  const asked = new Set();
  const resolveModule = (modulePath) => {
    asked.add(modulePath);
    return sources.has(modulePath) ? parse(modulePath) : undefined;
  };
  try {
    const options = { resolver: { resolveModule }, rootModuleName: root, conditions, constants };
    const linked = await wesl.withLoggerAsync(
      () => {},
      () => wesl.link(options),
    );
    return { text: linked.dest, origins: origins(linked), asked: [...asked] };
  } catch (error) {
    return { errors: errorsOf(error, root), asked: [...asked] };
  }
}

for (const [index, job] of jobs.entries()) {
  writeFileSync(`${index}.json`, JSON.stringify(await link(job)));
}
