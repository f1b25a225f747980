// Matches in a browser. `cargo xtask test browser` runs this.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const { after, afterEach, before, describe, it } = require('node:test');
const { setTimeout: sleep } = require('node:timers/promises');
const zlib = require('node:zlib');
const { finish, meet, startLab } = require('./players.cjs');
const { addedSize } = require('./size.cjs');

/** @typedef {import('./players.cjs').Options} Options */
/** @typedef {'native' | 'WebTransport' | 'WebSocket'} Kind */

/** @type {Awaited<ReturnType<typeof startLab>>} */
let lab;

describe('a browser', () => {
  before(async () => {
    lab = await startLab();
  });
  afterEach(() => lab.stopPlayers());
  after(() => lab.stop());

  it('downloads at most 400 KB for the whole library, with Brotli', () => {
    const size = addedSize(zlib.brotliCompressSync);
    assert.ok(size <= 400_000, `it adds ${size} bytes`);
  });

  it('refuses what needs UDP or a wait, and records in memory', async () => {
    const program = await lab.page({}, { program: 'limits' });
    const { failures } = await program.report((report) => 'failures' in report);
    assert.equal(failures, 0, program.log.join('\n'));
  });

  for (const [topology, ...kinds] of /** @type {[string, Kind, Kind][]} */ ([
    ['mesh', 'native', 'WebTransport'],
    ['mesh', 'WebSocket', 'native'],
    ['mesh', 'WebTransport', 'WebSocket'],
    ['hub', 'native', 'WebSocket'],
    ['hub', 'WebTransport', 'native'],
    ['server', 'WebTransport', 'native'],
    ['server', 'WebSocket', 'WebTransport'],
  ])) {
    it(`plays in topology ${topology}, hosted by ${kinds[0]} for ${kinds[1]}`, async () => {
      // The data fills the largest datagrams.
      const data = 200_000;
      const players = await meet(lab.kinds[kinds[0]], lab.kinds[kinds[1]], { topology, data });
      await finish(players);
      for (const [index, player] of players.entries()) {
        if (kinds[index] !== 'native') assert.equal(player.progress.path, kinds[index], player.log.join('\n'));
        assert.equal((await player.report((report) => report.outcome)).dataSize, data);
      }
    });
  }

  it('plays from an https page, over wss behind nginx', async () => {
    const securePage = (/** @type {Options} */ options) => lab.page(options, { isSecure: true, lacksWebTransport: true });
    const [host, guest] = await meet(lab.kinds.native, securePage, { topology: 'server' });
    await finish([host, guest]);
    assert.equal(guest.progress.path, 'WebSocket');
  });

  it('plays on when its connections break', async () => {
    const [host, guest] = await meet(lab.kinds.native, lab.kinds.WebTransport, {});
    await guest.report((report) => report.frame >= 60 && report.path === 'WebTransport');
    await guest.page.evaluate(() => {
      // The WebSocket closes when it is next sent to, and WebTransport falls silent for good.
      const { send } = WebSocket.prototype;
      WebSocket.prototype.send = function () {
        this.close();
        WebSocket.prototype.send = send;
      };
      WritableStreamDefaultWriter.prototype.write = async () => {};
      ReadableStreamDefaultReader.prototype.read = () => new Promise(() => {});
    });
    await finish([host, guest]);
    assert.equal(guest.progress.path, 'WebSocket');
  });

  it('records a replay that plays natively', async () => {
    const [host, guest] = await meet((options) => lab.page({ ...options, record: 'yes' }), lab.kinds.native, {});
    const live = await finish([host, guest]);
    const replay = `${lab.dir}/match.flk`;
    fs.writeFileSync(replay, Buffer.from(await host.page.evaluate('[...FS.readFile("match.flk")]')));
    const replayed = await (await lab.native({ replay })).report((report) => report.outcome);
    assert.deepEqual([replayed.frames, replayed.checksum], [live.frames, live.checksum]);
  });

  it('holds a mesh while its tab is hidden, for longer than a silent peer may', async () => {
    const [host, guest] = await meet(lab.kinds.native, lab.kinds.WebTransport, { frames: 240, timeout: 3000 });
    await guest.report((report) => report.frame === 60);
    await guest.setHidden(true);
    await sleep(1000);
    const heldAt = host.progress.frame;
    await sleep(5000);
    assert.equal(host.progress.frame, heldAt);
    await guest.setHidden(false);
    await finish([host, guest]);
  });

  for (const topology of ['server', 'hub']) {
    it(`lets topology ${topology} play on while the host's tab is hidden, and then catches up`, async () => {
      const [host, guest] = await meet(lab.kinds.WebSocket, lab.kinds.native, { topology, frames: 600, timeout: 3000 });
      await host.report((report) => report.frame === 60);
      await host.setHidden(true);
      const hiddenAt = host.progress.frame;
      await guest.report((report) => report.frame === hiddenAt + 300);
      assert.ok(host.progress.frame <= hiddenAt + 30, 'a hidden tab gets no frames');
      await host.setHidden(false);
      await finish([host, guest]);
    });
  }

  for (const kind of /** @type {const} */ (['WebTransport', 'WebSocket'])) {
    it(`says goodbye over ${kind} when its page closes`, async () => {
      const [host, guest] = await meet(lab.kinds.native, lab.kinds[kind], { frames: 100_000 });
      await guest.report((report) => report.frame >= 60 && report.path === kind);
      await guest.page.close({ runBeforeUnload: true });
      assert.equal((await host.report((report) => report.outcome)).outcome, 'left', host.log.join('\n'));
    });
  }
});
