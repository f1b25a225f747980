// Bytes that outlast a crash of the tab, as ticket_store.hpp asks for them.

/**
 * A browser may be set to refuse storage. The game then plays on, but a crash loses the match.
 * @template T
 * @param {(store: Storage) => T} use
 * @returns {T | undefined}
 */
function ifAllowed(use) {
  try {
    return use(sessionStorage);
  } catch (error) {
    console.warn('cannot keep a ticket:', error);
    return undefined;
  }
}

/** @type {Set<string>} */
const savedNames = new Set();

// The library leaves the match when the page is closed or reloaded, which gives up the seat.
addEventListener('pagehide', () => savedNames.forEach(storage.remove));

export const storage = {
  /** @param {string} name */
  load(name) {
    return Uint8Array.from(ifAllowed((store) => store.getItem(name)) ?? '', (letter) => letter.charCodeAt(0));
  },

  /**
   * @param {string} name
   * @param {Uint8Array} bytes
   */
  save(name, bytes) {
    savedNames.add(name);
    ifAllowed((store) => store.setItem(name, String.fromCharCode(...bytes)));
  },

  /** @param {string} name */
  remove(name) {
    ifAllowed((store) => store.removeItem(name));
  },
};
