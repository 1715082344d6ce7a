// Usage: node tint.mjs PACKAGE (--version | JOBS.json)
// Puts WGSL through Chrome's compiler on Dawn's null back end, and writes JOB.file + ".json" for
// each job: the compiler's errors, and what creating its compute pipelines said.
import { readFileSync, writeFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [folder, request] = process.argv.slice(2);
const { create } = await import(pathToFileURL(join(folder, "index.js")));

if (request === "--version") {
  writeSync(1, `webgpu ${JSON.parse(readFileSync(join(folder, "package.json"))).version}\n`);
  process.exit(0);
}

const COMPUTE_STAGE = 4;
const gpu = create(["backend=null"]);

async function open(featureLevel) {
  const adapter = await gpu.requestAdapter({ featureLevel });
  const requiredFeatures = [...adapter.features].filter((f) => f !== "core-features-and-limits");
  return adapter.requestDevice({ requiredFeatures });
}

async function errorOf(device, action) {
  device.pushErrorScope("validation");
  action();
  return (await device.popErrorScope())?.message ?? null;
}

function layoutOf(device, bindings) {
  if (bindings === null) return "auto";
  const groups = [];
  for (const { group, binding, type } of bindings) {
    while (groups.length <= group) groups.push([]);
    groups[group].push({ binding, visibility: COMPUTE_STAGE, buffer: { type } });
  }
  const bindGroupLayouts = groups.map((entries) => device.createBindGroupLayout({ entries }));
  return device.createPipelineLayout({ bindGroupLayouts });
}

async function check(device, job) {
  const code = readFileSync(job.file, "utf8");
  let module;
  const refusal = await errorOf(device, () => (module = device.createShaderModule({ code })));
  if (refusal !== null) {
    const { messages } = await module.getCompilationInfo();
    const first = messages.find(({ type }) => type === "error");
    const error = first ?? { lineNum: 0, linePos: 0, message: refusal };
    return { line: error.lineNum, column: error.linePos, error: error.message, refusals: [] };
  }
  const refusals = [];
  for (const entryPoint of job.entryPoints.length ? job.entryPoints : [undefined]) {
    const compute = { module, entryPoint, constants: job.overrides };
    const message = await errorOf(device, () =>
      device.createComputePipeline({ layout: layoutOf(device, job.bindings), compute }),
    );
    if (message !== null) refusals.push(message);
  }
  return { line: 0, column: 0, error: null, refusals };
}

const { jobs, small } = JSON.parse(readFileSync(request, "utf8"));
const core = await open("core");
// A device cannot be asked for less than the defaults, but this level's default is 128 invocations.
const compatibility = small ? await open("compatibility") : null;

for (const job of jobs) {
  const result = await check(core, job);
  if (compatibility && result.error === null && result.refusals.length === 0) {
    const { refusals } = await check(compatibility, job);
    result.refusals = refusals.filter((each) => each.includes("exceeds the maximum allowed"));
  }
  writeFileSync(`${job.file}.json`, JSON.stringify(result));
}
// Dawn keeps the event loop alive.
process.exit(0);
