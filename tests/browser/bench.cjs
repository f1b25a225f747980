// A browser's delay beside a native player's, and the library's size. `cargo xtask bench browser` runs this.
const zlib = require('node:zlib');
const { finish, meet, startLab } = require('./players.cjs');
const { addedSize } = require('./size.cjs');

/** A round trip of 50 ms between the two in a mesh, and of 25 ms to the server. */
const OPTIONS = { lag: 25, frames: 600 };

const CASES = ['mesh', 'server'].flatMap((topology) => [[topology, 'display'], [topology, 'timer']]);

async function main() {
  const lab = await startLab();
  console.log('| topology | ticks on | guest | round trip, ms | delay, frames | from push to step, ms | stalls |');
  console.log('|---|---|---|--:|--:|--:|--:|');
  try {
    for (const [topology, loop] of CASES) {
      for (const [kind, start] of Object.entries(lab.kinds)) {
        const [host, guest] = await meet(lab.kinds.native, start, { ...OPTIONS, topology, loop });
        const { lagMs } = await finish([guest, host]);
        const { roundTripUs, delay, stalls } = guest.progress;
        console.log(`| ${[topology, loop, kind, (roundTripUs / 1000).toFixed(1), delay, lagMs.toFixed(1), stalls].join(' | ')} |`);
        await lab.stopPlayers();
      }
    }
  } finally {
    await lab.stop();
  }
  const sizes = [zlib.brotliCompressSync, zlib.gzipSync, (/** @type {Buffer} */ bytes) => bytes].map(addedSize);
  console.log('\n| added to a page, with Brotli | with gzip | uncompressed |\n|--:|--:|--:|');
  console.log(`| ${sizes.map((size) => `${Math.round(size / 1000)} KB`).join(' | ')} |\n`);
}

main();
