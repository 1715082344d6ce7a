// Usage: node on_dawn.mjs FOLDER < shaders.json
// Runs one workgroup of each shader on Dawn, with the buffers of test_translate_meaning.py. Prints the
// words of buffers 0 and 2 for each, or its error in place of the first.
import { readFileSync, writeSync } from "node:fs";
import { pathToFileURL } from "node:url";

const { create, globals } = await import(pathToFileURL(`${process.argv[2]}/node_modules/webgpu/index.js`));
Object.assign(globalThis, globals);
// Dawn's devices stop working once the object that made them is collected.
const gpu = (globalThis.keep = create(["backend=vulkan"]));
const device = await (await gpu.requestAdapter()).requestDevice({ requiredFeatures: ["shader-f16", "subgroups"] });
const { STORAGE, UNIFORM, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;

async function run(code) {
  device.pushErrorScope("validation");
  const buffers = [() => 0xdead, () => 0, (i) => i, (i) => i].map((word) => {
    const buffer = device.createBuffer({ size: 256, usage: STORAGE | UNIFORM | COPY_SRC | COPY_DST });
    device.queue.writeBuffer(buffer, 0, Uint32Array.from({ length: 64 }, (_, i) => word(i)));
    return buffer;
  });
  const second = /binding\(2\) var<storage>/.test(code) ? "read-only-storage" : "storage";
  const types = ["storage", "read-only-storage", second, "uniform"];
  const slots = types.map((type, binding) => ({ binding, visibility: GPUShaderStage.COMPUTE, buffer: { type } }));
  const layout = device.createBindGroupLayout({ entries: slots });
  const commands = device.createCommandEncoder();
  const pass = commands.beginComputePass();
  pass.setPipeline(device.createComputePipeline({
    layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
    compute: { module: device.createShaderModule({ code }) },
  }));
  const entries = buffers.map((buffer, binding) => ({ binding, resource: { buffer } }));
  pass.setBindGroup(0, device.createBindGroup({ layout, entries }));
  pass.dispatchWorkgroups(1);
  pass.end();
  const copy = device.createBuffer({ size: 512, usage: COPY_DST | MAP_READ });
  commands.copyBufferToBuffer(buffers[0], 0, copy, 0, 256);
  commands.copyBufferToBuffer(buffers[2], 0, copy, 256, 256);
  device.queue.submit([commands.finish()]);
  const error = await device.popErrorScope();
  await copy.mapAsync(GPUMapMode.READ);
  const words = [...new Uint32Array(copy.getMappedRange())];
  return [error?.message ?? words.slice(0, 64), words.slice(64)];
}

const answers = [];
for (const code of JSON.parse(readFileSync(0, "utf8"))) answers.push(await run(code));
writeSync(1, JSON.stringify(answers));
process.exit(0);
