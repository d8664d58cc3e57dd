// Speaks `process:` for the user's own sharp or smartcrop.js: node node.cjs NAME [--version]
const { createRequire } = require("node:module");
const { createInterface } = require("node:readline");
const load = createRequire(require("node:path").resolve("index.js")); // From the current folder.

const [name, flag] = process.argv.slice(2);
const sharp = load("sharp");
const smartcrop = name.startsWith("smartcrop-js") && load("smartcrop-sharp");
sharp.cache(false);

async function bySharp({ image, width, height }) {
  const source = sharp(image);
  const whole = await source.metadata();
  const position = sharp.strategy[name.replace("sharp-", "")];
  const { info } = await source.resize(width, height, { position }).raw().toBuffer({ resolveWithObject: true });
  // The offsets are in the pixels of sharp's own resized copy.
  const scale = Math.max(width / whole.width, height / whole.height);
  const [across, down] = [width / scale, height / scale];
  const left = Math.min(Math.abs(info.cropOffsetLeft ?? 0) / scale, whole.width - across);
  const top = Math.min(Math.abs(info.cropOffsetTop ?? 0) / scale, whole.height - down);
  return [left, top, across, down];
}

async function bySmartcrop({ image, width, height, boost }) {
  const { topCrop } = await smartcrop.crop(image, { width, height, boost });
  return [topCrop.x, topCrop.y, topCrop.width, topCrop.height];
}

async function serve() {
  for await (const line of createInterface({ input: process.stdin })) {
    const request = JSON.parse(line);
    const crop = (smartcrop ? bySmartcrop : bySharp)(request);
    const answer = await crop.then((box) => ({ box }), (error) => ({ error: String(error) }));
    console.log(JSON.stringify({ id: request.id, ...answer }));
  }
}

if (flag !== "--version") serve();
else if (smartcrop) {
  const { version } = createRequire(load.resolve("smartcrop-sharp"))("smartcrop/package.json");
  console.log(`${version} (sharp ${sharp.versions.sharp})`);
} else console.log(`${sharp.versions.sharp} (libvips ${sharp.versions.vips})`);
