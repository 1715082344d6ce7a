// Usage: node matmul_on_dawn.mjs PACKAGE
// Runs each call of calls.json through the vendored matmul. The buffers of call 3 come from the files
// 3-NAME.bin, and go back there.
import { readFileSync, writeFileSync, writeSync } from "node:fs";
import { pathToFileURL } from "node:url";

import * as matmul from "./ops/matmul.js";
import * as webgpu from "./ops/shadergen-webgpu.js";

const { create, globals } = await import(pathToFileURL(`${process.argv[2]}/index.js`));
Object.assign(globalThis, globals);
// Dawn's devices stop working once the object that made them is collected.
const gpu = (globalThis.keep = create(["backend=vulkan", "enable-dawn-features=allow_unsafe_apis"]));
const adapter = await gpu.requestAdapter();
const device = await adapter.requestDevice(webgpu.deviceDescriptor(adapter));
const described = webgpu.describeDevice(device, { gpu, adapter });
const { STORAGE, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
device.pushErrorScope("validation");

function upload(file) {
  const bytes = new Uint8Array(readFileSync(file));
  const buffer = device.createBuffer({ size: bytes.length, usage: STORAGE | COPY_SRC | COPY_DST });
  device.queue.writeBuffer(buffer, 0, bytes);
  return buffer;
}

async function download(buffer, file) {
  const copy = device.createBuffer({ size: buffer.size, usage: COPY_DST | MAP_READ });
  const commands = device.createCommandEncoder();
  commands.copyBufferToBuffer(buffer, 0, copy, 0, buffer.size);
  device.queue.submit([commands.finish()]);
  await copy.mapAsync(GPUMapMode.READ);
  writeFileSync(file, new Uint8Array(copy.getMappedRange()));
}

const variants = [];
for (const [index, call] of JSON.parse(readFileSync("calls.json")).entries()) {
  const plan = matmul.plan(call, described);
  if (!plan.variant) throw new Error(`${JSON.stringify(plan)} on ${JSON.stringify(described)}`);
  const names = Object.keys(plan.buffers);
  const buffers = Object.fromEntries(names.map((name) => [name, upload(`${index}-${name}.bin`)]));
  const commands = device.createCommandEncoder();
  const pass = commands.beginComputePass();
  webgpu.encode(device, pass, plan, buffers);
  pass.end();
  device.queue.submit([commands.finish()]);
  for (const name of names) await download(buffers[name], `${index}-${name}.bin`);
  variants.push(plan.variant.id);
}
writeSync(1, JSON.stringify({ variants, error: (await device.popErrorScope())?.message ?? null }));
process.exit(0);
