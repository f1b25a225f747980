// The globals that bindings/web finds when Emscripten links it.

declare const LibraryManager: { library: object };
declare function mergeInto(library: object, entries: object): void;

declare const HEAPU8: Uint8Array<ArrayBuffer>;
declare function UTF8ToString(pointer: number, maxBytes?: number): string;
declare function callUserCallback(callback: () => void): void;
declare function getWasmTableEntry(pointer: number): (...parameters: number[]) => number;
