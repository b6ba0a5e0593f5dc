// A connection between two servers: CONNECT on the port that callers use, and then TLS under a key that both derive from
// the secret key. So it needs no port and no certificate of its own.
import { hkdfSync } from 'node:crypto';
import { once } from 'node:events';
import { type IncomingMessage, request, type Server } from 'node:http';
import type { Socket } from 'node:net';
import tls from 'node:tls';

const TARGET = 'rigyard-peer:1';
const CONNECT_MS = 3000;
const HANDSHAKE_MS = 10_000;
/** Node gives a pre-shared key with forward secrecy, and no other way in, only in TLS 1.2. */
const SUITE = { ciphers: 'ECDHE-PSK-CHACHA20-POLY1305', minVersion: 'TLSv1.2', maxVersion: 'TLSv1.2' } as const;

/** Each host has its own, so a server that now has another's address is not taken for it. */
const keyOf = (secretKey: Buffer, host: string): Buffer =>
  Buffer.from(hkdfSync('sha256', secretKey, '', `rigyard peers ${host}`, 32));

export function acceptTunnels(server: Server, secretKey: Buffer, host: string, accept: (socket: Socket) => void): void {
  const key = keyOf(secretKey, host);
  const secure = tls.createServer({ ...SUITE, handshakeTimeout: HANDSHAKE_MS, pskCallback: () => key }, accept);
  secure.on('tlsClientError', (_error, socket) => socket.destroy());
  server.on('connect', ({ url }, socket) => {
    socket.on('error', () => {});
    if (url !== TARGET) return void socket.destroy();
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    secure.emit('connection', socket);
  });
}

/** Once its machine has taken the connection, the server gets `timeoutMs`: it may be in the middle of a reload. */
export async function openTunnel(
  to: { id: string; address: string },
  secretKey: Buffer,
  timeoutMs: number,
): Promise<Socket> {
  const asking = request(`http://${to.address}`, { method: 'CONNECT', path: TARGET, agent: false }).end();
  let current: { destroy(error: Error): unknown } = asking;
  const giveUpAfter = (ms: number): NodeJS.Timeout =>
    setTimeout(() => current.destroy(new Error('it does not answer')), ms);
  let timer = giveUpAfter(CONNECT_MS);
  asking.once('socket', (socket) =>
    socket.once('connect', () => {
      clearTimeout(timer);
      timer = giveUpAfter(timeoutMs);
    }),
  );
  try {
    const [{ statusCode }, socket] = (await once(asking, 'connect')) as [IncomingMessage, Socket];
    if (statusCode !== 200) {
      socket.destroy();
      throw new Error(
        `${to.address} answers with status ${statusCode}. Its peer_address must name the server itself, and not a proxy`,
      );
    }
    const psk = keyOf(secretKey, to.id);
    const secure = tls.connect({
      ...SUITE,
      socket: socket.setNoDelay(true),
      pskCallback: () => ({ psk, identity: 'rigyard' }),
      // There is no certificate: that it knows the key says who it is.
      checkServerIdentity: () => undefined,
    });
    current = secure;
    await once(secure, 'secureConnect').catch((error: NodeJS.ErrnoException) => {
      throw error.code?.startsWith('ERR_SSL') ? new Error(`another server answers at ${to.address}`) : error;
    });
    return secure;
  } finally {
    clearTimeout(timer);
  }
}
