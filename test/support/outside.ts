import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer as createHttp } from 'node:http';
import { createSecureServer } from 'node:http2';
import { createServer as createHttps } from 'node:https';
import { createServer as createTcp } from 'node:net';
import { join } from 'node:path';
import { createSecureContext } from 'node:tls';
import { afterAll, onTestFinished } from 'vitest';
import { removeTree } from '../../src/plugin/remove-tree.js';
import { issue, makeAuthority } from '../../src/adapters/relay/certificates.js';
import { makeFolder } from './folders.js';
import { freePort as portIfFree } from '../../src/surfaces/shared/phone/free-port.js';

/** Every name under these is a server of the test's own. */
export const MAPPED = '[gate.hosts]\n"*.a.test" = "127.0.0.1"\n"a.test" = "127.0.0.1"\n"b.test" = "127.0.0.1"\n';

const authority = await makeAuthority({ name: 'Test CA' });
const folder = makeFolder();
export const CA_FILE = join(folder, 'ca.pem');
writeFileSync(CA_FILE, authority.cert);
afterAll(() => removeTree(folder));

/** Variables with which a server trusts these servers, and has no proxy. */
export const TRUSTING = {
  NODE_EXTRA_CA_CERTS: CA_FILE,
  ...Object.fromEntries(
    ['http', 'https', 'all', 'no'].flatMap((name) =>
      [`${name}_proxy`, `${name.toUpperCase()}_PROXY`].map((each) => [each, '']),
    ),
  ),
};

/** Listens on loopback until the test ends. */
export async function listen(server, port = 0) {
  const sockets = new Set();
  const seen = {
    connections: 0,
    sockets,
    port,
    close: () => (server.close(), sockets.forEach((each) => each.destroy())),
  };
  server.on('connection', (socket) => {
    seen.connections++;
    sockets.add(socket.on('error', () => {}).on('close', () => sockets.delete(socket)));
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  onTestFinished(() => seen.close());
  return Object.assign(seen, { port: server.address().port, server });
}

const hello = (request, response) => response.end(`hello ${request.url}`);

async function web(create, handler) {
  const requests = [];
  const server = create((request, response) => (requests.push(request), handler(request, response)));
  return Object.assign(await listen(server), { requests });
}

export const httpServer = (handler = hello) => web(createHttp, handler);

/** For a server that has a certificate for whichever name is asked for. */
const signedBy = (signer) => ({
  SNICallback: (name, done) => void issue(signer, name).then((pair) => done(null, createSecureContext(pair))),
});

export const httpsServer = (handler = hello, signer = authority) =>
  web((listener) => createHttps(signedBy(signer), listener), handler);

/** It speaks nothing but HTTP/2. */
export function http2Server(onStream) {
  const server = createSecureServer(signedBy(authority));
  return listen(
    server.on('stream', (stream, headers) =>
      onStream(
        stream.on('error', () => {}),
        headers,
      ),
    ),
  );
}

export const tcpServer = (onSocket) => listen(createTcp({ allowHalfOpen: true }, onSocket));

/** A port that was free a moment ago, below those that the kernel hands out to others. */
export async function freePort() {
  for (;;) {
    const port = await portIfFree(10_000 + Math.floor(Math.random() * 20_000));
    if (port) return port;
  }
}
