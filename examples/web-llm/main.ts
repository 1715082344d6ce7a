// The page: it loads the chosen file, and shows tokens as they come.

import { Checkpoint } from "./checkpoint.js";
import { Model, openDevice } from "./model.js";
import type { Sampling } from "./sampling.js";
import { Vocabulary } from "./text.js";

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

async function load(file: File): Promise<void> {
  device?.destroy(); // and with it, the last model's buffers
  [loaded, answer.textContent, progress.value] = [undefined, "", 0];
  status.textContent = `Loading ${file.name}…`;
  const checkpoint = await Checkpoint.open(file);
  const vocabulary = new Vocabulary(checkpoint);
  device = await openDevice();
  device.onuncapturederror = (event) => fail(event.error.message);
  device.lost.then(({ reason, message }) => reason === "destroyed" || fail(`the device was lost: ${message}`));
  const model = await Model.load(device, checkpoint, (share) => (progress.value = share));
  [loaded, progress.value] = [{ model, vocabulary }, 1];
  const formats = new Set(Object.values(checkpoint.weights).map(({ format }) => format));
  status.textContent = `Loaded ${checkpoint.layers} layers in ${[...formats].sort().join(", ")}, with room for ${model.context} tokens.`;
}

function sampling(): Sampling {
  const fields = ["temperature", "topK", "topP", "minP", "seed"].map(element<HTMLInputElement>);
  const [temperature, topK, topP, minP, seed] = fields.map((field) => field.valueAsNumber);
  return { temperature, topK, topP, minP, seed: Number.isNaN(seed) ? Math.floor(Math.random() * 2 ** 32) : seed };
}

async function respond({ model, vocabulary }: NonNullable<typeof loaded>): Promise<void> {
  if (!message.value) throw new Error("the prompt is empty");
  const prompt = vocabulary.encode(chat.checked ? vocabulary.chat(message.value) : message.value);
  const tokens: number[] = [];
  let began = 0;
  [answer.textContent, stop.disabled] = ["", false];
  status.textContent = `Reading ${prompt.length} tokens…`;
  for await (const token of model.generate(prompt, sampling())) {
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
