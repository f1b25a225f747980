// The types of duel.js, which Emscripten makes from main.cpp.

export interface Game {
  start(arguments_: string[], code: string): void;
  update(): boolean;
  hasAnOpponent(): boolean;
}

export default function createGame(module: { page: object; printErr(line: string): void }): Promise<Game>;
