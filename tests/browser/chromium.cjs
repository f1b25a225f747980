// Headless Chromium, which reaches nothing but loopback, and throttles a hidden tab as a player's would.
const { chromium } = require('playwright-core');

/**
 * @param {string} program
 * @param {string} trustedKeyHash Of the one certificate that it accepts.
 */
async function startChromium(program, trustedKeyHash) {
  const context = await chromium.launchPersistentContext('', {
    executablePath: program,
    viewport: null,
    ignoreDefaultArgs: [
      '--disable-background-timer-throttling',
      '--disable-backgrounding-occluded-windows',
      '--disable-renderer-backgrounding',
    ],
    args: [
      '--disable-background-networking',
      '--disable-gpu',
      '--no-proxy-server',
      '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
      `--ignore-certificate-errors-spki-list=${trustedKeyHash}`,
    ],
  });
  const devtools = await context.newCDPSession(context.pages()[0]);
  return {
    /** Each page has a window of its own, so that one does not hide another. */
    async openWindow() {
      const [page, { targetId }] = await Promise.all([
        context.waitForEvent('page'),
        devtools.send('Target.createTarget', { url: 'about:blank', newWindow: true, width: 200, height: 200 }),
      ]);
      const { windowId } = await devtools.send('Browser.getWindowForTarget', { targetId });
      const setHidden = async (/** @type {boolean} */ isHidden) => {
        // Playwright keeps every page visible, and only its own session with the page can undo that.
        const session = Reflect.get(page, '_connection').toImpl(page).delegate._mainFrameSession._client;
        await session.send('Emulation.setFocusEmulationEnabled', { enabled: false });
        await devtools.send('Browser.setWindowBounds', { windowId, bounds: { windowState: isHidden ? 'minimized' : 'normal' } });
        await page.waitForFunction((expected) => document.hidden === expected, isHidden, { polling: 50 });
      };
      return { page, setHidden };
    },
    stop: () => context.close(),
  };
}

module.exports = { startChromium };
