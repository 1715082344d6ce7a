// Uses the page of examples/web-llm as a person would. It reads its jobs as JSON from standard
// input, and prints what the page showed for each.

import { readFileSync } from "node:fs";
import { chromium } from "playwright-core";

const { executablePath, address, screenshot, jobs } = JSON.parse(readFileSync(0, "utf8"));
const browser = await chromium.launch({
  executablePath,
  args: [
    "--enable-unsafe-webgpu",
    "--use-webgpu-adapter=swiftshader",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  ],
});
const page = await browser.newPage({ viewport: { width: 760, height: 560 } });
page.setDefaultTimeout(900_000);
page.on("pageerror", (error) => {
  console.error(error);
  process.exit(1);
});
await page.goto(address);

// This watches what the page asks of WebGPU and what it shows, and can report a lower binding limit.
await page.evaluate(() => {
  const { requestDevice } = GPUAdapter.prototype;
  GPUAdapter.prototype.requestDevice = async function (descriptor) {
    const device = await requestDevice.call(this, descriptor);
    seen.descriptor = descriptor;
    if (seen.bindingBytes) Object.defineProperty(device.limits, "maxStorageBufferBindingSize", { value: seen.bindingBytes });
    return device;
  };
  const watch = (id, note) => {
    const element = document.getElementById(id);
    new MutationObserver(() => note(element)).observe(element, { attributes: true, childList: true });
  };
  watch("progress", ({ value }) => seen.progress.push(value));
  watch("answer", ({ dataset }) => seen.streamed.push(dataset.tokens));
});

const idle = () => page.waitForSelector("#file:enabled");
const results = [];
for (const { file, prompt, chat = true, most = 1, bindingBytes, sampling = {} } of jobs) {
  await page.evaluate((bindingBytes) => (window.seen = { bindingBytes, progress: [], streamed: [] }), bindingBytes);
  if (file) await page.setInputFiles("#file", file).then(idle);
  if (await page.isEnabled("#generate")) {
    await page.fill("#prompt", prompt);
    await page.setChecked("#chat", chat);
    await page.fill("#most", `${most}`);
    for (const [id, value] of Object.entries(sampling)) await page.fill(`#${id}`, `${value}`);
    await page.click("#generate").then(idle);
  }
  results.push({
    ...(await page.evaluate(() => seen)),
    failed: await page.isVisible("#status.error"),
    status: await page.textContent("#status"),
    text: await page.textContent("#answer"),
    tokens: ((await page.getAttribute("#answer", "data-tokens")) ?? "").split(" ").filter(Boolean).map(Number),
  });
}
await page.screenshot({ path: screenshot });
await browser.close();
console.log(JSON.stringify(results));
