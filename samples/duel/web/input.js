// The keyboard, the mouse and gamepads, as window.hpp asks for them.

/**
 * From `KeyboardEvent.code` to `Key` in controls.hpp.
 * @type {Partial<Record<string, number>>}
 */
const KEYS = {
  KeyA: 4, KeyD: 7, KeyJ: 13, KeyK: 14, KeyP: 19, KeyR: 21, KeyW: 26, KeyX: 27, KeyZ: 29,
  Digit1: 30, Digit2: 31, Digit3: 32, Digit4: 33, Digit5: 34, Digit6: 35,
  Enter: 40, Escape: 41, Backspace: 42, Tab: 43,
  F1: 58, F2: 59, F3: 60, F4: 61, F9: 66,
  ArrowRight: 79, ArrowLeft: 80, ArrowDown: 81, ArrowUp: 82,
  NumpadEnter: 88,
};
const NO_KEY = 0;

/** Where the standard gamepad has each `Button` of controls.hpp. */
const BUTTONS = [0, 1, 2, 9, 12, 13, 14, 15];

/** @typedef {{key: number, text: string, click?: {x: number, y: number}}} Press */

export class Input {
  /** @type {Press[]} */
  #presses = [];
  /** @type {Set<number>} */
  #held = new Set();

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    addEventListener('keydown', (event) => this.#onKeyDown(event));
    addEventListener('keyup', (event) => this.#held.delete(KEYS[event.code] ?? NO_KEY));
    // A key that is released in another window sends no event here.
    addEventListener('blur', () => this.#held.clear());
    document.addEventListener('paste', (event) => {
      this.#presses.push({ key: NO_KEY, text: event.clipboardData?.getData('text') ?? '' });
    });
    canvas.addEventListener('click', (event) => {
      const scale = canvas.width / canvas.clientWidth;
      const click = { x: Math.floor(event.offsetX * scale), y: Math.floor(event.offsetY * scale) };
      this.#presses.push({ key: NO_KEY, text: '', click });
    });
  }

  /** @returns {Press | undefined} */
  nextPress() {
    return this.#presses.shift();
  }

  /** @param {number} key */
  isKeyDown(key) {
    return this.#held.has(key);
  }

  /** @param {number} button */
  isButtonDown(button) {
    return gamepads().some((gamepad) => gamepad.buttons[BUTTONS[button]]?.pressed);
  }

  stick() {
    return gamepads().reduce((sum, gamepad) => sum + (gamepad.axes[0] ?? 0), 0);
  }

  /** @param {KeyboardEvent} event */
  #onKeyDown(event) {
    // Shift+Tab is left to the browser, so that the keyboard can still reach the link.
    const isShortcut = event.ctrlKey || event.metaKey || event.altKey || (event.shiftKey && event.code === 'Tab');
    const isForAControl = event.target instanceof HTMLInputElement || event.target instanceof HTMLButtonElement;
    const key = KEYS[event.code] ?? NO_KEY;
    const text = [...event.key].length === 1 ? event.key : '';
    if (isShortcut || isForAControl || (key === NO_KEY && text === '')) return;
    event.preventDefault();
    this.#held.add(key);
    if (!event.repeat || event.code === 'Backspace') this.#presses.push({ key, text });
  }
}

/** Some browsers have gamepads only for a page on https. */
function gamepads() {
  return (navigator.getGamepads?.() ?? []).filter((gamepad) => gamepad !== null);
}
