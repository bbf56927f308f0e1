// `node dawn_worker.mjs MODULE BATCH VERDICTS`. batch.py describes the two files.
import { appendFileSync, readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [modulePath, batchPath, verdictsPath] = process.argv.slice(2);
const say = (value) => appendFileSync(verdictsPath, JSON.stringify(value) + "\n");

async function start() {
  const { create } = await import(pathToFileURL(modulePath));
  // Node may crash once this object is collected. The null backend needs no driver.
  globalThis.gpu = create(["backend=null"]);
  const adapter = await globalThis.gpu.requestAdapter();
  return adapter.requestDevice({ requiredFeatures: [...adapter.features] });
}

async function attempt(device, make) {
  device.pushErrorScope("validation");
  const made = make();
  return [made, (await device.popErrorScope())?.message];
}

async function judge(device, { source, features, entry_points, constants }) {
  const lacks = features.filter((feature) => !device.features.has(feature));
  if (lacks.length) return { lacks: lacks.join(", ") };
  const [module, refusal] = await attempt(device, () => device.createShaderModule({ code: source }));
  const messages = [...(await module.getCompilationInfo()).messages].map((each) => [
    each.message,
    each.lineNum,
    each.type === "info" ? "note" : each.type,
  ]);
  if (refusal) {
    const explained = messages.some(([, , severity]) => severity === "error");
    return { messages: explained ? messages : [[refusal.split("\n")[0], 0]] };
  }
  const pipelines = {};
  for (const entryPoint of entry_points) {
    const descriptor = { layout: "auto", compute: { module, entryPoint, constants } };
    const [, error] = await attempt(device, () => device.createComputePipeline(descriptor));
    if (error) pipelines[entryPoint] = describe(error);
  }
  return { messages, pipelines };
}

function describe(error) {
  const located = /^(?::(\d+):\d+ )?error: (.*)/m.exec(error);
  if (located) return [located[2], Number(located[1] ?? 0)];
  return [error.split("\n")[0].split(" This adapter")[0].replace(/\.$/, ""), 0];
}

let device;
try {
  device = await start();
} catch (error) {
  say({ unusable: String(error.message ?? error) });
  process.exit(0);
}
say({});
for (const shader of JSON.parse(readFileSync(batchPath, "utf8"))) say(await judge(device, shader));
process.exit(0);
