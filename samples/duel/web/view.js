// What the page shows: the game's picture, the link to the room, and what has gone wrong.

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
function element(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`index.html has no ${type.name} called ${id}`);
  return found;
}

/** The code that the page's address carries, or '' if there is none. */
export function roomInAddress() {
  return new URLSearchParams(location.hash.slice(1)).get('room') ?? '';
}

/**
 * The code goes after the #, which browsers do not send, so it stays out of the web server's log.
 * @param {string} room
 */
function linkTo(room) {
  return new URL(`#${new URLSearchParams({ room })}`, location.href).href;
}

export class View {
  canvas = element('canvas', HTMLCanvasElement);
  #picture = new ImageData(this.canvas.width, this.canvas.height);
  #loading = element('loading', HTMLElement);
  #problem = element('problem', HTMLElement);
  #invitation = element('invitation', HTMLElement);
  #link = element('link', HTMLInputElement);
  #copy = element('copy', HTMLButtonElement);
  #room = '';

  constructor() {
    this.#link.addEventListener('focus', () => this.#link.select());
    this.#copy.addEventListener('click', () => this.#copyLink());
  }

  /** @param {string} title */
  showTitle(title) {
    if (document.title !== title) document.title = title;
  }

  /** @param {Uint8Array} rgba */
  showPicture(rgba) {
    this.#picture.data.set(rgba);
    this.canvas.getContext('2d', { alpha: false })?.putImageData(this.#picture, 0, 0);
  }

  /**
   * @param {string} room The code of a room that waits for an opponent, or ''.
   * @param {string} problem It may hold a stranger's words, so it is only ever set as text.
   */
  showStatus(room, problem) {
    this.#loading.hidden = true;
    if (problem !== this.#problem.textContent) {
      this.#problem.textContent = problem;
      this.#problem.hidden = problem === '';
    }
    if (room === this.#room) return;
    this.#room = room;
    this.#invitation.hidden = room === '';
    this.#link.value = linkTo(room);
    this.#copy.textContent = 'Copy';
    this.canvas.focus();
  }

  async #copyLink() {
    try {
      await navigator.clipboard.writeText(this.#link.value);
      this.#copy.textContent = 'Copied';
      this.canvas.focus();
    } catch {
      // A page that is not on https has no clipboard.
      this.#link.focus();
      this.#copy.textContent = 'Ctrl+C';
    }
  }
}
