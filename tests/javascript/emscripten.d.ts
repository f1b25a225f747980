// The globals that bindings/web finds when Emscripten links it.

declare const LibraryManager: { library: object };
declare function mergeInto(library: object, entries: object): void;

declare const HEAPU8: Uint8Array<ArrayBuffer>;
declare function UTF8ToString(pointer: number, maxBytes?: number): string;
declare function callUserCallback(callback: () => void): void;
declare function dynCall(signature: string, pointer: number, parameters: number[]): number;

// The library's own `$Name` entries.
declare const FramelockTask: typeof LibraryFramelock.$FramelockTask;
declare const FramelockWebSocket: typeof LibraryFramelock.$FramelockWebSocket;
declare const FramelockWebTransport: typeof LibraryFramelock.$FramelockWebTransport;
declare const FramelockGateway: typeof LibraryFramelock.$FramelockGateway;
declare const framelockLimits: typeof LibraryFramelock.$framelockLimits;
declare const framelockHandles: {
  last: number;
  tasks: Record<number, InstanceType<typeof FramelockTask>>;
  gateways: Record<number, InstanceType<typeof FramelockGateway>>;
};
