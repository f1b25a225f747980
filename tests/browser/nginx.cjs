// nginx, which serves the pages over http and https, and passes secure WebSockets on to the server.
const { execFileSync, spawn } = require('node:child_process');
const { X509Certificate, createHash } = require('node:crypto');
const { once } = require('node:events');
const fs = require('node:fs');
const net = require('node:net');
const { setTimeout: sleep } = require('node:timers/promises');

/** nginx cannot say which port it got for 0. */
async function freePorts(/** @type {number} */ count) {
  const listeners = Array.from({ length: count }, () => net.createServer().listen(0, '127.0.0.1'));
  await Promise.all(listeners.map((listener) => once(listener, 'listening')));
  const ports = listeners.map((listener) => /** @type {net.AddressInfo} */ (listener.address()).port);
  await Promise.all(listeners.map((listener) => once(listener.close(), 'close')));
  return ports;
}

/** The example that operators copy, pointed at the server's `host:port`. */
function proxyFromTheManual(/** @type {string} */ gateway) {
  const example = /```nginx([^`]+)```/.exec(fs.readFileSync(`${__dirname}/../../docs/server.md`, 'utf8'));
  if (!example) throw new Error('docs/server.md has no example for nginx');
  return String(example[1]).replace('127.0.0.1:3478', gateway);
}

/**
 * @param {string} dir An empty folder.
 * @param {string} pages The folder to serve.
 * @param {string} gateway The server's `host:port`.
 */
async function startNginx(dir, pages, gateway) {
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout key.pem -out cert.pem';
  execFileSync('openssl', request.split(' '), { cwd: dir, stdio: 'pipe' });
  const [httpPort, httpsPort] = await freePorts(2);
  const temporaryFolders = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((it) => `${it}_temp_path ${it};`);
  const config = `
    daemon off;
    master_process off;
    pid nginx.pid;
    events {}
    http {
      ${temporaryFolders.join(' ')}
      access_log off;
      types { text/html html; text/css css; text/javascript js; application/wasm wasm; }
      server {
        listen 127.0.0.1:${httpPort};
        listen 127.0.0.1:${httpsPort} ssl;
        ssl_certificate cert.pem;
        ssl_certificate_key key.pem;
        root "${pages}";
        location = / {
          default_type text/html;
          return 200 '<!doctype html><link rel=icon href=data:,>';
        }
        ${proxyFromTheManual(gateway)}
      }
    }`;
  fs.writeFileSync(`${dir}/nginx.conf`, config);
  const nginx = spawn(String(process.env.NGINX_PROGRAM), ['-p', dir, '-c', 'nginx.conf', '-e', 'stderr'], { stdio: ['ignore', 'ignore', 'inherit'] });
  // It writes this once it listens.
  while (!fs.existsSync(`${dir}/nginx.pid`)) {
    if (nginx.exitCode !== null) throw new Error('nginx did not start');
    await sleep(20);
  }
  const key = new X509Certificate(fs.readFileSync(`${dir}/cert.pem`)).publicKey.export({ type: 'spki', format: 'der' });
  return {
    http: `http://127.0.0.1:${httpPort}`,
    https: `https://127.0.0.1:${httpsPort}`,
    wss: `wss://127.0.0.1:${httpsPort}/play`,
    keyHash: createHash('sha256').update(key).digest('base64'),
    async stop() {
      if (nginx.kill()) await once(nginx, 'exit');
    },
  };
}

module.exports = { startNginx };
