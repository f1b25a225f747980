// The bot of game.cpp, as a process or in a page, and the programs that it needs.
const assert = require('node:assert/strict');
const { spawn } = require('node:child_process');
const { EventEmitter, once } = require('node:events');
const fs = require('node:fs');
const os = require('node:os');
const readline = require('node:readline');
const { startChromium } = require('./chromium.cjs');
const { startNginx } = require('./nginx.cjs');

/** Far longer than any match here takes; it only keeps a hang from lasting for ever. */
const TIMEOUT_MS = 60_000;

/** @typedef {Record<string, any>} Report A line of JSON that the game prints. */
/** @typedef {Record<string, string | number>} Options Those of game.cpp. */

/** What one game has printed. */
class Player extends EventEmitter {
  /** @type {string[]} */
  log = [];
  /** @type {Report[]} */
  reports = [];
  hasFailed = false;

  /** @param {string} line */
  handleLine(line) {
    this.log.push(line);
    if (line.startsWith('{')) this.reports.push(JSON.parse(line));
    this.hasFailed ||= line.startsWith('error:');
    this.emit('line');
  }

  /**
   * The first report that passes the test, once there is one.
   * @param {(report: Report) => unknown} test
   */
  report(test) {
    return this.#waitFor(() => this.reports.find(test), String(test));
  }

  /**
   * The rest of the first line that starts so, once there is one.
   * @param {string} prefix
   */
  lineAfter(prefix) {
    return this.#waitFor(() => this.log.find((line) => line.startsWith(prefix))?.slice(prefix.length), prefix);
  }

  /**
   * @template T
   * @param {() => T | undefined} find
   * @param {string} what
   */
  async #waitFor(find, what) {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    for (;;) {
      const found = find();
      if (found) return found;
      if (this.hasFailed || signal.aborted || this.reports.some((it) => it.outcome)) {
        throw new Error(`the game never reported ${what}:\n${this.log.join('\n')}`);
      }
      await once(this, 'line', { signal }).catch(() => {});
    }
  }

  /** Its last report of progress. */
  get progress() {
    return this.reports.findLast((it) => it.frame) ?? {};
  }
}

/** Starts nginx and Chromium. xtask's environment names the server, the native game and the pages. */
async function startLab() {
  const { SERVER: server = '', NATIVE_GAME: nativeGame = '', PAGES: pages = '' } = process.env;
  const dir = fs.mkdtempSync(`${os.tmpdir()}/framelock-browser-`);
  const nginx = await startNginx(dir, pages, server.split('#')[0]);
  const browser = await startChromium(String(process.env.CHROMIUM_PROGRAM), nginx.keyHash).catch(async (error) => {
    await nginx.stop();
    throw error;
  });
  /** @type {(() => unknown)[]} */
  const running = [];
  const argumentsOf = (/** @type {Options} */ options) => Object.entries(options).map((pair) => pair.join('='));

  const lab = {
    dir,
    server,
    /** Where the pages are served. */
    url: nginx.http,

    /** The kinds of player. A page's is named by the path that it must take. */
    kinds: {
      native: (/** @type {Options} */ options) => lab.native(options),
      WebTransport: (/** @type {Options} */ options) => lab.page(options),
      WebSocket: (/** @type {Options} */ options) => lab.page(options, { lacksWebTransport: true }),
    },

    /** @param {string[]} commandLine */
    startProcess(commandLine) {
      const player = new Player();
      const child = spawn(nativeGame, commandLine, { stdio: ['ignore', 'pipe', 'inherit'] });
      readline.createInterface(child.stdout).on('line', (line) => player.handleLine(line));
      running.push(() => child.kill());
      return player;
    },

    async openWindow() {
      const player = Object.assign(new Player(), await browser.openWindow());
      running.push(() => player.page.close());
      player.page.on('console', (message) => player.handleLine(message.text()));
      player.page.on('pageerror', (error) => player.handleLine(`error: ${error.stack}`));
      return player;
    },

    /** @param {Options} options */
    async native(options) {
      return lab.startProcess(argumentsOf({ server, ...options }));
    },

    /**
     * @param {Options} options
     * @param {{program?: string, lacksWebTransport?: boolean, isSecure?: boolean}} [setup]
     */
    async page(options, { program = 'game', lacksWebTransport = false, isSecure = false } = {}) {
      const player = await lab.openWindow();
      const { page } = player;
      await page.goto(isSecure ? nginx.https : nginx.http);
      if (lacksWebTransport) await page.evaluate(() => Reflect.deleteProperty(globalThis, 'WebTransport'));
      const list = argumentsOf({ server: isSecure ? `${server};${nginx.wss}` : server, ...options });
      await page.evaluate((given) => Reflect.set(globalThis, 'Module', { arguments: given }), list);
      await page.addScriptTag({ url: `${program}.js` });
      return player;
    },

    async stopPlayers() {
      await Promise.all(running.splice(0).map((stop) => stop()));
    },

    async stop() {
      await browser.stop();
      await nginx.stop();
      fs.rmSync(dir, { recursive: true, maxRetries: 5 });
    },
  };
  return lab;
}

/**
 * @template {Player} Host
 * @template {Player} Guest
 * @param {(options: Options) => Promise<Host>} startHost
 * @param {(options: Options) => Promise<Guest>} startGuest
 * @param {Options} options
 * @returns {Promise<[Host, Guest]>}
 */
async function meet(startHost, startGuest, options) {
  const host = await startHost({ ...options, room: 'host' });
  const { code } = await host.report((report) => report.code);
  return [host, await startGuest({ ...options, room: code })];
}

/** Waits until all have finished the match with the same checksum, and returns the first one's result. */
async function finish(/** @type {Player[]} */ players) {
  const results = await Promise.all(players.map((player) => player.report((report) => report.outcome)));
  for (const [index, { outcome, checksum }] of results.entries()) {
    assert.deepEqual([outcome, checksum], ['finished', results[0].checksum], players[index].log.join('\n'));
  }
  return results[0];
}

module.exports = { finish, meet, startLab };
