// Usage: node tint.mjs PACKAGE (--version | JOBS.json)
// Puts WGSL through Chrome's compiler on Dawn's null back end, and writes JOB.file + ".json" for
// each job: the compiler's messages, and what creating its compute pipelines said.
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
// Dawn's devices stop working once the object that made them is collected.
const instances = [];

async function open(featureLevel, experimental) {
  const toggles = experimental ? ["enable-dawn-features=allow_unsafe_apis"] : [];
  const gpu = create(["backend=null", ...toggles]);
  instances.push(gpu);
  const adapter = await gpu.requestAdapter({ featureLevel });
  const requiredFeatures = [...adapter.features].filter((f) => f !== "core-features-and-limits");
  return adapter.requestDevice({ requiredFeatures });
}

const devices = new Map();

function deviceFor(featureLevel, { experimental }) {
  const key = `${featureLevel} ${experimental}`;
  if (!devices.has(key)) devices.set(key, open(featureLevel, experimental));
  return devices.get(key);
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

async function check(device, job, added = "") {
  const code = readFileSync(job.file, "utf8") + added;
  let module;
  const refusal = await errorOf(device, () => (module = device.createShaderModule({ code })));
  const messages = (await module.getCompilationInfo()).messages.map((each) => ({
    kind: each.type,
    line: each.lineNum,
    column: each.linePos,
    message: each.message,
  }));
  if (refusal !== null) {
    const explained = messages.some(({ kind }) => kind === "error");
    return { messages, refusals: explained ? [] : [refusal] };
  }
  const refusals = [];
  for (const entryPoint of job.entryPoints.length ? job.entryPoints : [undefined]) {
    const compute = { module, entryPoint, constants: job.overrides };
    const message = await errorOf(device, () =>
      device.createComputePipeline({ layout: layoutOf(device, job.bindings), compute }),
    );
    if (message !== null) refusals.push(message);
  }
  return { messages, refusals };
}

const { jobs, small } = JSON.parse(readFileSync(request, "utf8"));

for (const job of jobs) {
  const result = await check(await deviceFor("core", job), job);
  const valid = result.messages.every(({ kind }) => kind !== "error");
  if (small && valid && result.refusals.length === 0) {
    // A device cannot be asked for less than the defaults, but this level's is 128 invocations.
    const { refusals } = await check(await deviceFor("compatibility", job), job);
    result.refusals = refusals.filter((each) => each.includes("exceeds the maximum allowed"));
  }
  if (job.probes && valid) {
    const { code, entryPoints } = job.probes;
    const probing = { ...job, entryPoints };
    result.probed = (await check(await deviceFor("core", job), probing, code)).refusals;
  }
  writeFileSync(`${job.file}.json`, JSON.stringify(result));
}
// Dawn keeps the event loop alive.
process.exit(0);
