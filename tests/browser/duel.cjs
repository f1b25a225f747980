// The sample game's page, used as a visitor would. `cargo xtask test duel-web` runs this.
const assert = require('node:assert/strict');
const { after, afterEach, before, describe, it } = require('node:test');
const { startLab } = require('./players.cjs');

/** The computer plays one match, four times as fast as people do. */
const SCRIPTED = ['--script', '1', '--tick-rate', '240'];

/** @type {Awaited<ReturnType<typeof startLab>>} */
let lab;

/** @param {string[]} commandLine */
async function openPage(commandLine, url = `${lab.url}/index.html`) {
  const player = await lab.openWindow();
  const { page } = player;
  page.setDefaultTimeout(90_000);
  await page.setViewportSize({ width: 680, height: 520 });
  await page.route('**/arguments.json', (route) => route.fulfill({ json: ['--server', lab.server, ...commandLine] }));
  await page.goto(url);
  await page.locator('#loading').waitFor({ state: 'hidden' });
  return player;
}

/** @param {{lineAfter(prefix: string): Promise<string>}[]} players */
async function finishInAgreement(players) {
  const summaries = await Promise.all(players.map((player) => player.lineAfter('matches ')));
  assert.match(summaries[0], /^1, /);
  assert.equal(summaries[0].split('checksum')[1], summaries[1].split('checksum')[1]);
}

/** Runs in the page. The first player's colour is at this height only during a jump. */
function isJumping() {
  const { data } = document.querySelector('canvas').getContext('2d').getImageData(0, 145, 640, 10);
  return new Uint32Array(data.buffer).includes(0xfff0c93e);
}

describe("Duel's page", () => {
  before(async () => {
    lab = await startLab();
  });
  afterEach(() => lab.stopPlayers());
  after(() => lab.stop());

  it('shows a link to its room, by which a second page joins and plays', async () => {
    const host = await openPage(SCRIPTED);
    await host.page.keyboard.press('Enter');
    await host.page.getByRole('button', { name: 'Copy' }).click();
    const link = await host.page.getByLabel('this link').inputValue();
    assert.ok(link.endsWith(`#room=${await host.lineAfter('room code ')}`), link);
    // The host is in another tab, to send the link.
    await host.setHidden(true);
    const guest = await openPage(SCRIPTED, link);
    await host.page.waitForFunction(() => document.title === 'Your opponent is waiting', null, { polling: 100 });
    await guest.lineAfter('screen: WAITING FOR P');
    await host.setHidden(false);
    await finishInAgreement([host, guest]);
  });

  it('plays the desktop game, whose room it finds in the list', async () => {
    const name = '<img src=x onerror=alert(1)>';
    const host = lab.startProcess(['host', '--list', name, '--server', lab.server, '--bind', '127.0.0.1', '--tickets', lab.dir, ...SCRIPTED]);
    const code = await host.lineAfter('room code ');
    const guest = await openPage(['rooms', ...SCRIPTED]);
    assert.equal(await guest.lineAfter('listed: '), `${code}, free, ${name}`);
    await guest.page.keyboard.press('Enter');
    await finishInAgreement([host, guest]);
  });

  it('plays the bot, by keyboard and by gamepad', async () => {
    const { page } = await openPage([]);
    for (const key of ['ArrowDown', 'ArrowDown', 'ArrowDown', 'ArrowDown', 'Enter']) await page.keyboard.press(key);
    await page.keyboard.down('w');
    await page.waitForFunction(isJumping);
    await page.keyboard.up('w');
    await page.waitForFunction(`!(${isJumping})()`);
    await page.evaluate(() => (navigator.getGamepads = () => [null, { axes: [0], buttons: [{ pressed: true }] }]));
    await page.waitForFunction(isJumping);
  });

  it('says what is wrong with a link, and with a server that does not answer', async () => {
    const notAServer = `${new URL(lab.url).host}#${lab.server.split('#')[1]}`;
    const { page } = await openPage(['--server', notAServer], `${lab.url}/index.html#room=<img src=x>:--script`);
    await page.getByRole('alert').getByText('eight letters').waitFor();
    assert.equal(await page.locator('img').count(), 0);
    await page.goto(`${lab.url}/index.html#room=K7QM-2XPD`);
    await page.getByRole('alert').getByText('the server does not answer').waitFor();
  });
});
