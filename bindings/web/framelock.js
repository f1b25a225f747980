// framelock's timers and transports in a browser. Link it with `--js-library`; Unity takes it as a .jslib.
// src/driver/web/js.rs declares its functions. Emscripten copies each `$Name` below into the page as `Name`.

const LibraryFramelock = {
  $FramelockTask__deps: ['$callUserCallback'],
  /** Work of the library's that runs between the game's frames, in place of a thread. */
  $FramelockTask: class {
    /** @param {(isPageClosing: boolean) => void} work */
    constructor(work) {
      this.work = work;
      /** @type {ReturnType<typeof setTimeout> | undefined} */
      this.timer = undefined;
      // A timer that is set by another timer waits at least 4 ms, and in a hidden tab up to a minute. One that is
      // set by a message does not.
      this.channel = new MessageChannel();
      this.channel.port1.onmessage = () => this.run(false);
      this.onPageHide = () => this.run(true);
      globalThis.addEventListener?.('pagehide', this.onPageHide);
    }

    /** @param {boolean} isPageClosing */
    run(isPageClosing) {
      callUserCallback(() => this.work(isPageClosing));
    }

    wake() {
      this.channel.port2.postMessage(null);
    }

    /** @param {number} delayMs */
    wakeAfter(delayMs) {
      clearTimeout(this.timer);
      this.timer = setTimeout(() => this.wake(), Math.ceil(delayMs));
    }

    stop() {
      clearTimeout(this.timer);
      this.channel.port1.onmessage = null;
      this.channel.port1.close();
      globalThis.removeEventListener?.('pagehide', this.onPageHide);
    }
  },

  $framelockLimits: {
    // A datagram that has waited this long has been overtaken by its repeats, so it is dropped.
    staleMs: 250,
    // A WebSocket that is sent to but silent for this long is given up, since TCP would take minutes to.
    silenceMs: 4000,
    reconnectMs: 500,
    slowestReconnectMs: 30000,
    // How long the last datagrams of a WebTransport get to leave.
    lingerMs: 100,
    queuedDatagrams: 256,
    datagramsWhileConnecting: 4,
    openStreams: 32,
  },

  $FramelockWebSocket__deps: ['$framelockLimits'],
  /** Carries datagrams as binary messages. It connects when it is sent to. */
  $FramelockWebSocket: class {
    /**
     * @param {string[]} urls All are tried at once, and the first to open is kept.
     * @param {(datagram: Uint8Array) => void} onDatagram
     * @param {(text: string) => void} onGreeting
     */
    constructor(urls, onDatagram, onGreeting) {
      const isPageSecure = globalThis.location?.protocol === 'https:';
      this.urls = urls.filter((url) => url.startsWith('wss:') || !isPageSecure);
      this.onDatagram = onDatagram;
      this.onGreeting = onGreeting;
      /** @type {Set<WebSocket>} Those that are connecting, or else the one that is open. */
      this.sockets = new Set();
      /** @type {Uint8Array<ArrayBuffer>[]} */
      this.unsent = [];
      this.connectedAt = -Infinity;
      this.sentAt = -Infinity;
      this.drainedAt = 0;
      this.silentMs = 0;
    }

    /** @param {Uint8Array<ArrayBuffer>} datagram */
    send(datagram) {
      const now = performance.now();
      // A long gap counts for little: the page may have been too busy to take the answers.
      this.silentMs += Math.min(now - this.sentAt, framelockLimits.reconnectMs);
      this.sentAt = now;
      if (this.silentMs > framelockLimits.silenceMs) this.close();
      if (this.sockets.size === 0 && now - this.connectedAt >= framelockLimits.reconnectMs) {
        this.connectedAt = now;
        this.silentMs = 0;
        for (const url of this.urls) this.connect(url);
      }
      const [socket] = this.sockets;
      if (socket?.readyState !== WebSocket.OPEN) {
        this.unsent = [...this.unsent, datagram].slice(-framelockLimits.datagramsWhileConnecting);
        return;
      }
      if (socket.bufferedAmount === 0) this.drainedAt = now;
      if (now - this.drainedAt < framelockLimits.staleMs) socket.send(datagram);
    }

    /** @param {string} url */
    connect(url) {
      let socket;
      try {
        socket = new WebSocket(url);
      } catch (error) {
        console.error(`framelock cannot open ${url}:`, error);
        return;
      }
      this.sockets.add(socket);
      socket.binaryType = 'arraybuffer';
      socket.onclose = () => this.sockets.delete(socket);
      socket.onopen = () => {
        this.sockets.delete(socket);
        this.close();
        this.sockets.add(socket);
        for (const datagram of this.unsent.splice(0)) this.send(datagram);
      };
      socket.onmessage = ({ data }) => {
        this.silentMs = 0;
        if (typeof data === 'string') this.onGreeting(data);
        else this.onDatagram(new Uint8Array(data));
      };
    }

    close() {
      for (const socket of this.sockets) socket.close();
      this.sockets.clear();
    }
  },

  $FramelockWebTransport__deps: ['$framelockLimits'],
  /** Carries datagrams as its own, or one that is too large on a stream. It connects when it is sent to. */
  $FramelockWebTransport: class {
    /**
     * @param {string} host
     * @param {(datagram: Uint8Array) => void} onDatagram
     */
    constructor(host, onDatagram) {
      this.host = host;
      this.onDatagram = onDatagram;
      /** @type {{url: string, hash: Uint8Array<ArrayBuffer>} | undefined} */
      this.offer = undefined;
      /** @type {WebTransport | undefined} */
      this.transport = undefined;
      /** @type {WritableStreamDefaultWriter<Uint8Array> | undefined} Set while it is connected. */
      this.writer = undefined;
      this.openStreams = 0;
      this.retryAt = 0;
      this.retryGapMs = framelockLimits.reconnectMs;
    }

    /** @param {string} text What the server says first on a WebSocket: whether and where it offers WebTransport. */
    handleGreeting(text) {
      try {
        // The names are quoted so that a minifier keeps them.
        const offer = JSON.parse(text)['webtransport'];
        if (!offer || !globalThis.WebTransport) return;
        const hash = Uint8Array.from(offer['hash'].match(/../g), (/** @type {string} */ byte) => parseInt(byte, 16));
        this.offer = { url: `https://${this.host}:${Number(offer['port'])}/`, hash };
      } catch {
        console.error("framelock cannot read the server's offer of WebTransport, and stays on the WebSocket");
        return;
      }
      this.retryAt = 0;
      this.connect();
    }

    /** @param {Uint8Array} datagram */
    send(datagram) {
      const { transport, writer } = this;
      if (!transport || !writer) {
        this.connect();
      } else if (datagram.length > transport.datagrams.maxDatagramSize) {
        this.sendOnStream(transport, datagram);
      } else if ((writer.desiredSize ?? 0) > -framelockLimits.queuedDatagrams) {
        // A failure is a loss, and `connect` hears if the connection has ended.
        writer.write(datagram).catch(() => {});
      }
    }

    /**
     * @param {WebTransport} transport
     * @param {Uint8Array} datagram
     */
    async sendOnStream(transport, datagram) {
      if (this.openStreams >= framelockLimits.openStreams) return;
      this.openStreams++;
      try {
        const writer = (await transport.createUnidirectionalStream()).getWriter();
        await Promise.all([writer.write(datagram), writer.close()]);
      } catch {
        // It counts as lost.
      }
      this.openStreams--;
    }

    async connect() {
      if (this.transport || !this.offer || performance.now() < this.retryAt) return;
      try {
        const serverCertificateHashes = [{ algorithm: 'sha-256', value: this.offer.hash }];
        const transport = new WebTransport(this.offer.url, { serverCertificateHashes, congestionControl: 'low-latency' });
        this.transport = transport;
        await Promise.all([transport.closed, transport.ready.then(() => this.serve(transport))]);
      } catch {
        // The WebSocket carries the match meanwhile.
      }
      this.transport?.close();
      this.transport = undefined;
      this.writer = undefined;
      this.retryAt = performance.now() + this.retryGapMs;
      this.retryGapMs = Math.min(2 * this.retryGapMs, framelockLimits.slowestReconnectMs);
    }

    /** @param {WebTransport} transport */
    serve(transport) {
      /** @type {WebTransportDatagramDuplexStream & {createWritable?: () => WritableStream}} */
      const datagrams = transport.datagrams;
      // By default a browser buffers one datagram each way. The standard has renamed these limits and replaced
      // `writable`, and browsers have the old or the new.
      const limit = framelockLimits.queuedDatagrams;
      Object.assign(datagrams, {
        'outgoingMaxAge': framelockLimits.staleMs,
        'incomingHighWaterMark': limit,
        'outgoingHighWaterMark': limit,
        'incomingMaxBufferedDatagrams': limit,
        'outgoingMaxBufferedDatagrams': limit,
      });
      this.writer = (datagrams.createWritable?.() ?? datagrams.writable).getWriter();
      this.retryGapMs = framelockLimits.reconnectMs;
      /** @param {ReadableStream} stream */
      const readWhole = (stream) => {
        new Response(stream).arrayBuffer().then((bytes) => this.onDatagram(new Uint8Array(bytes)), () => {});
      };
      return Promise.all([
        this.readEach(datagrams.readable, this.onDatagram),
        this.readEach(transport.incomingUnidirectionalStreams, readWhole),
      ]);
    }

    /**
     * @template T
     * @param {ReadableStream<T>} stream
     * @param {(item: T) => void} handle
     */
    async readEach(stream, handle) {
      const reader = stream.getReader();
      for (let next = await reader.read(); !next.done; next = await reader.read()) handle(next.value);
    }

    close() {
      this.offer = undefined;
      setTimeout(() => this.transport?.close(), framelockLimits.lingerMs);
    }
  },

  $FramelockGateway__deps: ['$FramelockWebSocket', '$FramelockWebTransport', '$framelockLimits'],
  /** Both ways to one server, and the datagrams from it that the library has yet to take. */
  $FramelockGateway: class {
    /** @param {string[]} urls The first is at the server's own address. */
    constructor(urls) {
      /** @type {{datagram: Uint8Array, isWebTransport: boolean}[]} */
      this.received = [];
      this.onArrival = () => {};
      const host = urls[0].replace(/^\w+:\/\/(.*):\d+\/$/, '$1');
      this.webTransport = new FramelockWebTransport(host, (datagram) => this.receive(datagram, true));
      this.webSocket = new FramelockWebSocket(
        urls,
        (datagram) => this.receive(datagram, false),
        (text) => this.webTransport.handleGreeting(text),
      );
    }

    /**
     * @param {Uint8Array} datagram
     * @param {boolean} isWebTransport
     */
    receive(datagram, isWebTransport) {
      if (this.received.push({ datagram, isWebTransport }) > framelockLimits.queuedDatagrams) this.received.shift();
      this.onArrival();
    }
  },

  $framelockHandles: { last: 0, tasks: {}, gateways: {} },

  framelock_js_spawn__deps: ['$framelockHandles', '$FramelockTask', '$dynCall'],
  /**
   * @param {number} run A function pointer.
   * @param {number} context
   */
  framelock_js_spawn: (run, context) => {
    const handle = ++framelockHandles.last;
    const task = new FramelockTask((isPageClosing) => {
      const delayMs = dynCall('dii', run, [context, Number(isPageClosing)]);
      if (delayMs >= 0) {
        task.wakeAfter(delayMs);
      } else {
        task.stop();
        delete framelockHandles.tasks[handle];
      }
    });
    framelockHandles.tasks[handle] = task;
    task.wake();
    return handle;
  },

  framelock_js_wake__deps: ['$framelockHandles'],
  /** @param {number} task */
  framelock_js_wake: (task) => {
    framelockHandles.tasks[task]?.wake();
  },

  framelock_js_open__deps: ['$framelockHandles', '$FramelockGateway', '$UTF8ToString'],
  /**
   * @param {number} urls
   * @param {number} size
   */
  framelock_js_open: (urls, size) => {
    const handle = ++framelockHandles.last;
    framelockHandles.gateways[handle] = new FramelockGateway(UTF8ToString(urls >>> 0, size).split('\n'));
    return handle;
  },

  framelock_js_watch__deps: ['$framelockHandles'],
  /**
   * @param {number} gateway
   * @param {number} task
   */
  framelock_js_watch: (gateway, task) => {
    framelockHandles.gateways[gateway].onArrival = () => framelockHandles.tasks[task]?.run(false);
  },

  framelock_js_send__deps: ['$framelockHandles'],
  /**
   * @param {number} gateway
   * @param {number} isWebTransport
   * @param {number} datagram
   * @param {number} size
   */
  framelock_js_send: (gateway, isWebTransport, datagram, size) => {
    const { webSocket, webTransport } = framelockHandles.gateways[gateway];
    const start = datagram >>> 0;
    (isWebTransport ? webTransport : webSocket).send(HEAPU8.slice(start, start + size));
  },

  framelock_js_receive__deps: ['$framelockHandles'],
  /**
   * @param {number} gateway
   * @param {number} buffer
   * @param {number} capacity
   * @param {number} isWebTransport A pointer to a bool.
   */
  framelock_js_receive: (gateway, buffer, capacity, isWebTransport) => {
    const next = framelockHandles.gateways[gateway].received.shift();
    if (!next) return -1;
    const datagram = next.datagram.subarray(0, capacity);
    HEAPU8.set(datagram, buffer >>> 0);
    HEAPU8[isWebTransport >>> 0] = Number(next.isWebTransport);
    return datagram.length;
  },

  framelock_js_close__deps: ['$framelockHandles'],
  /** @param {number} gateway */
  framelock_js_close: (gateway) => {
    const { webSocket, webTransport } = framelockHandles.gateways[gateway];
    webSocket.close();
    webTransport.close();
    delete framelockHandles.gateways[gateway];
  },
};

mergeInto(LibraryManager.library, LibraryFramelock);
