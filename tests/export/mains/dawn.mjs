// Usage: node dawn.mjs PACKAGE
// Runs the vendored ops of tests/export/runnable on Dawn, and prints what it saw as JSON.
import { writeSync } from "node:fs";
import { pathToFileURL } from "node:url";

import * as head from "./ops/head.js";
import * as histogram from "./ops/histogram.js";
import * as lanes from "./ops/lanes.js";
import * as webgpu from "./ops/shadergen-webgpu.js";
import * as needs from "./needs/shadergen-webgpu.js";

const { create, globals } = await import(pathToFileURL(`${process.argv[2]}/index.js`));
Object.assign(globalThis, globals);
// Dawn's devices stop working once the object that made them is collected.
const gpu = (globalThis.keep = create(["backend=vulkan", "enable-dawn-features=allow_unsafe_apis"]));
const adapter = await gpu.requestAdapter();
const device = await adapter.requestDevice(webgpu.deviceDescriptor(adapter));
const limits = webgpu.describeDevice(device, { gpu, adapter });
const { STORAGE, INDIRECT, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
device.pushErrorScope("validation");

/** The device as the vendored code sees it, which lists every object that it is asked to create. */
const created = [];
let mapped = 0;
const watched = new Proxy(device, {
  get(_, key) {
    if (typeof device[key] !== "function") return device[key];
    return (...given) => {
      created.push(key);
      if (given[0]?.mappedAtCreation) mapped++;
      return device[key](...given);
    };
  },
});

/** x counts from 2 modulo 7. An output starts dirty, so that only `init` can make it right. */
function buffersOf(plan, offset = 0) {
  const given = Object.values(plan.buffers).filter(({ role }) => role !== "scratch");
  return Object.fromEntries(given.map(({ name, size }) => {
    const usage = webgpu.bufferUsage(plan, name) | COPY_SRC | COPY_DST;
    const buffer = device.createBuffer({ size: offset + size, usage });
    const data = Float32Array.from({ length: size / 4 }, (_, i) => (name === "x" ? (i + 2) % 7 : 5));
    device.queue.writeBuffer(buffer, offset, data);
    return [name, { buffer, offset }];
  }));
}

async function run(plan, output, { buffer, offset }, record) {
  const { size, dtype } = plan.buffers[output];
  const result = device.createBuffer({ size, usage: COPY_DST | MAP_READ });
  const commands = device.createCommandEncoder();
  const pass = commands.beginComputePass();
  record(pass);
  pass.end();
  commands.copyBufferToBuffer(buffer, offset, result, 0, size);
  device.queue.submit([commands.finish()]);
  await result.mapAsync(GPUMapMode.READ);
  const values = new (dtype === "u32" ? Uint32Array : Float32Array)(result.getMappedRange());
  return [plan.variant.id, ...values].join(" ");
}

const report = { prepared: [], encoded: [] };
const headPlan = head.plan({ n: 16 }, limits);
const plans = [
  [histogram.plan({ n: 1000, bins: 5, xOffset: 1, xStride: 3 }, limits), "counts"],
  [headPlan, "y"],
  [lanes.plan({}, limits), "y"],
];
for (const [plan, output] of plans) {
  const buffers = buffersOf(plan, 512);
  const [prepared] = await Promise.all([1, 2].map(() => webgpu.prepare(watched, plan, buffers)));
  report.prepared.push(await run(plan, output, buffers[output], prepared.record));
  prepared.destroy();
}
report.mapped = mapped;
report.passes = plans.flatMap(([plan]) => plan.launches).length;
report.pipelines = created.filter((key) => key.startsWith("createComputePipeline"));
for (const [plan, output] of plans) {
  const buffers = buffersOf(plan);
  report.encoded.push(await run(plan, output, buffers[output], (pass) => webgpu.encode(device, pass, plan, buffers)));
}

// One recording, replayed after its input has changed.
const buffers = buffersOf(headPlan);
const prepared = await webgpu.prepare(watched, headPlan, buffers);
created.length = 0;
report.replayed = [];
for (const blocks of [3, 0, 1]) {
  device.queue.writeBuffer(buffers.x.buffer, 0, Float32Array.of(blocks));
  report.replayed.push(await run(headPlan, "y", buffers.y, prepared.record));
}
report.createdByReplays = created.splice(0);

// Scratch that the host gives, with the grid at an offset.
const arena = device.createBuffer({ size: 1024, usage: STORAGE | INDIRECT });
const own = await webgpu.prepare(device, headPlan, { ...buffers, grid: { buffer: arena, offset: 256, size: 512 } });
report.ownScratch = await run(headPlan, "y", buffers.y, own.record);

const plain = device.createBuffer({ size: 1024, usage: STORAGE });
const faults = {
  short: { y: { buffer: arena, offset: 512, size: 16 } },
  shortBuffer: { y: { buffer: device.createBuffer({ size: 288, usage: STORAGE }), offset: 256 } },
  shortScratch: { grid: { buffer: arena, size: 8 } },
  pastEnd: { y: { buffer: arena, offset: 768, size: 512 } },
  misaligned: { y: { buffer: arena, offset: 2 } },
  negative: { y: { buffer: arena, offset: -256 } },
  noStorage: { y: device.createBuffer({ size: 64, usage: COPY_SRC }) },
  noIndirect: { grid: plain },
  missing: { y: undefined },
};
report.faults = {};
for (const [name, fault] of Object.entries(faults)) {
  const given = { ...buffers, ...fault };
  const attempts = [async () => webgpu.encode(watched, null, headPlan, given), () => webgpu.prepare(watched, headPlan, given)];
  report.faults[name] = await Promise.all(attempts.map((attempt) => attempt().then(() => "accepted", String)));
}
report.createdByFaults = created;

// Chrome 134 to 143 has subgroups, and not the language extension `subgroup_id`.
const wgslLanguageFeatures = new Set([...gpu.wgslLanguageFeatures].filter((name) => name !== "subgroup_id"));
const older = webgpu.describeDevice(device, { gpu: { wgslLanguageFeatures } });
report.olderChrome = [older.features.includes("subgroups"), lanes.plan({}, older).variant.id];
Object.defineProperty(globalThis, "navigator", { value: { gpu }, configurable: true });
report.fromNavigator = webgpu.describeDevice(device).features.includes("subgroupId");

// A GPU with several subgroup sizes.
const ranged = { info: { subgroupMinSize: 4, subgroupMaxSize: 64 } };
const offering = (...features) => ({ features: new Set(["subgroups", ...features]), limits: device.limits });
report.ranged = [offering(), offering("subgroup-size-control")].map((each) => {
  const { launches } = lanes.plan({}, webgpu.describeDevice(each, { gpu, adapter: ranged }));
  return /@subgroup_size\(\d+\)/.test(launches[0].pass.code);
});

const narrow = { ...device.limits, maxComputeInvocationsPerWorkgroup: 1024, maxComputeWorkgroupSizeX: 256 };
report.narrowInvocations = webgpu.describeDevice({ features: new Set(), limits: narrow }).invocations;
report.alignment = device.limits.minStorageBufferOffsetAlignment;
report.error = (await device.popErrorScope())?.message ?? null;

const second = await gpu.requestAdapter();
const descriptor = needs.deviceDescriptor(second);
report.requested = descriptor.requiredFeatures.sort();
report.found = needs.describeDevice(await second.requestDevice(descriptor), { adapter: second }).features;
report.shapes = [...second.info.subgroupMatrixConfigs].map((each) => `${each.M}_${each.componentType}_${each.resultComponentType}`);
writeSync(1, JSON.stringify(report));
process.exit(0);
