// The page: it loads the chosen file, and shows tokens as they come.

import { Checkpoint } from "./checkpoint.js";
import { Model } from "./model.js";
import { describeDevice } from "./ops/shadergen-webgpu.js";
import { Vocabulary } from "./text.js";
import { uploadWeights } from "./weights.js";

const MOST_CONTEXT = 4096;

const element = <T extends HTMLElement>(id: string) => document.getElementById(id) as T;
const [picker, chat, most] = ["file", "chat", "most"].map(element<HTMLInputElement>);
const [status, answer, generate, stop] = ["status", "answer", "generate", "stop"].map(element<HTMLButtonElement>);
const [message, progress] = [element<HTMLTextAreaElement>("prompt"), element<HTMLProgressElement>("progress")];

let device: GPUDevice | undefined;
let loaded: { model: Model; vocabulary: Vocabulary } | undefined;

function fail(reason: string): void {
  status.textContent = reason;
  status.className = "error";
}

/** A device with WebGPU's default limits, and no feature but subgroups, which it can do without. */
async function openDevice(): Promise<GPUDevice> {
  const adapter = await navigator.gpu?.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) throw new Error("this browser offers no WebGPU device");
  const opened = await adapter.requestDevice({ requiredFeatures: adapter.features.has("subgroups") ? ["subgroups"] : [] });
  opened.onuncapturederror = (event) => fail(event.error.message);
  opened.lost.then(({ reason, message }) => reason === "destroyed" || fail(`the device was lost: ${message}`));
  return opened;
}

async function load(file: File): Promise<void> {
  device?.destroy(); // and with it, the last model's buffers
  [loaded, answer.textContent, progress.value] = [undefined, "", 0];
  status.textContent = `Loading ${file.name}…`;
  const checkpoint = await Checkpoint.open(file);
  const [vocabulary, frequencies] = [new Vocabulary(checkpoint), await checkpoint.frequencies()];
  device = await openDevice();
  device.pushErrorScope("out-of-memory");
  const weights = await uploadWeights(device, checkpoint, (share) => (progress.value = share));
  const context = Math.min(checkpoint.context, MOST_CONTEXT);
  const model = new Model(device, describeDevice(device), checkpoint, weights, frequencies, context);
  if (await device.popErrorScope()) throw new Error(`${file.name} does not fit in the device's memory`);
  [loaded, progress.value] = [{ model, vocabulary }, 1];
  const formats = new Set(Object.values(checkpoint.weights).map(({ format }) => format));
  status.textContent = `Loaded ${checkpoint.layers} layers in ${[...formats].sort().join(", ")}, with room for ${context} tokens.`;
}

async function respond({ model, vocabulary }: NonNullable<typeof loaded>): Promise<void> {
  const prompt = vocabulary.encode(chat.checked ? vocabulary.chat(message.value) : message.value);
  const tokens: number[] = [];
  let began = 0;
  [answer.textContent, stop.disabled] = ["", false];
  status.textContent = `Reading ${prompt.length} tokens…`;
  for await (const token of model.generate(prompt)) {
    if (vocabulary.ends.has(token) || status.className === "error") break;
    tokens.push(token);
    began ||= performance.now();
    answer.textContent = vocabulary.decode(tokens);
    answer.dataset.tokens = tokens.join(" ");
    const rate = (1000 * (tokens.length - 1)) / (performance.now() - began);
    status.textContent = `${prompt.length} tokens in, ${tokens.length} out`;
    if (tokens.length > 1) status.append(`: ${rate.toPrecision(3)} tokens/s`);
    if (stop.disabled || tokens.length >= most.valueAsNumber) break;
  }
  if (prompt.length + tokens.length > model.context) status.append("; the context is full");
  else if (tokens.length === 0 && status.className !== "error") status.textContent = "The model gave no answer.";
}

/** Runs one task at a time, and shows its error. */
async function busy(task: () => Promise<void>): Promise<void> {
  picker.disabled = generate.disabled = true;
  status.className = "";
  await task().catch((error) => fail(error.message));
  [picker.disabled, generate.disabled, stop.disabled] = [false, !loaded, true];
}

picker.onchange = () => picker.files?.length && busy(() => load(picker.files![0]));
stop.onclick = () => (stop.disabled = true);
element("form").onsubmit = (event) => {
  event.preventDefault();
  busy(() => respond(loaded!));
};
