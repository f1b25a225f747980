// Loads the game, and runs its loop.

import { Input } from './input.js';
import { storage } from './storage.js';
import { roomInAddress, View } from './view.js';

/** The shortest timer that browsers give. framelock keeps the time, and waiting for the display would only add lag. */
const TURN_MS = 4;

const view = new View();
/** The game prints its reason before it exits. */
let printedError = '';

/**
 * The game's command line, such as ["--server", "play.example.org:3478#KEY"]. It never comes from the page's
 * address, so a link cannot send a player to another server.
 * @returns {Promise<string[]>}
 */
async function fetchArguments() {
  const response = await fetch('arguments.json', { cache: 'no-cache' });
  if (!response.ok) throw new Error(`arguments.json could not be loaded (HTTP ${response.status})`);
  return response.json();
}

async function loadGame() {
  const { default: createGame } = await import('./duel.js');
  return createGame({
    page: { input: new Input(view.canvas), view, storage },
    printErr(line) {
      console.error(line);
      if (line.startsWith('error: ')) printedError = line.slice('error: '.length);
    },
  });
}

async function play() {
  const [game, commandLine] = await Promise.all([loadGame(), fetchArguments()]);
  let room = roomInAddress();
  game.start(commandLine, room);
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, TURN_MS));
    view.showTitle(document.hidden && game.hasAnOpponent() ? 'Your opponent is waiting' : 'Duel');
    // A hidden tab gets a turn a second, so it holds the match instead. The library keeps the link.
    if (document.hidden) continue;
    const hasLeft = !game.update();
    if (hasLeft) history.replaceState(null, '', location.pathname + location.search);
    // Opening another room's link in this tab changes only the part after the #, and loads nothing.
    if (hasLeft || roomInAddress() !== room) {
      room = roomInAddress();
      game.start(commandLine, room);
    }
  }
}

play().catch((error) => {
  console.error(error);
  view.showStatus('', `Duel cannot run: ${printedError || error.message}`);
});
