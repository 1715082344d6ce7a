// Runs the model of examples/web-llm under Node, on Dawn. llm_dawn.py describes the job that this
// reads from standard input, and the result that it prints.

import { openSync, readFileSync, readSync, statSync } from "node:fs";
import { pathToFileURL } from "node:url";

const job = JSON.parse(readFileSync(0, "utf8"));
const importFile = (path) => import(pathToFileURL(path));
const { create, globals } = await importFile(`${job.dawn}/index.js`);
const { Checkpoint } = await importFile(`${job.example}/dist/checkpoint.js`);
const { Model, openDevice } = await importFile(`${job.example}/dist/model.js`);

// A page finds these among its globals. Dawn keeps its default checks, as in a browser.
Object.assign(globalThis, globals);
const gpu = create(["backend=vulkan"]);
Object.defineProperty(globalThis, "navigator", { value: { gpu } });

/** What the example needs of a `File`. Node's own cannot be sliced past 4 GiB. */
function openFile(path) {
  const [descriptor, { size }] = [openSync(path), statSync(path)];
  function slice(start, end) {
    const bytes = Buffer.allocUnsafe(Math.min(end, size) - start);
    readSync(descriptor, bytes, { position: start });
    return new Blob([bytes]);
  }
  return { name: path, size, slice };
}

async function readFloats(device, buffer) {
  const copy = device.createBuffer({ size: buffer.size, usage: GPUBufferUsage.COPY_DST | GPUBufferUsage.MAP_READ });
  const commands = device.createCommandEncoder();
  commands.copyBufferToBuffer(buffer, 0, copy, 0, buffer.size);
  device.queue.submit([commands.finish()]);
  await copy.mapAsync(GPUMapMode.READ);
  return [...new Float32Array(copy.getMappedRange())];
}

const device = await openDevice();
device.pushErrorScope("validation");
const checkpoint = await Checkpoint.open(openFile(job.file));
const model = await Model.load(device, checkpoint);

const rates = [];
let tokens;
for (let run = 0; run < job.runs; run++) {
  // The first token comes from the prompt's program, and each later one from a decode step.
  let began;
  tokens = [];
  for await (const token of model.generate(job.prompt)) {
    began ??= performance.now();
    if (tokens.push(token) > job.steps) break;
  }
  rates.push((1000 * (tokens.length - 1)) / (performance.now() - began));
  await device.queue.onSubmittedWorkDone();
}

// The model runs one step ahead, so these logits follow the last token.
const logits = (await readFloats(device, model.logits)).slice(0, checkpoint.weights.token_embd.rows);
const error = await device.popErrorScope();
if (error) throw new Error(error.message);
const result = JSON.stringify({ device: device.adapterInfo.device, rates, tokens, logits });
// Dawn keeps Node running, so the script ends itself once its output has been taken.
process.stdout.write(result, () => process.exit(0));
