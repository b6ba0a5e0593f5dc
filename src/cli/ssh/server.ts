// The SSH server of `ssh --stdio`. SSH ends here, on the caller's host: were it to end in the guest, nothing could be recorded.
import { generateKeyPairSync } from 'node:crypto';
import type { EventEmitter } from 'node:events';
import type { Socket } from 'node:net';
import { Duplex, PassThrough } from 'node:stream';
import ssh2, { type Connection, type ServerChannel } from 'ssh2';
import type { Rig } from '../../client/rig.js';
import { messageOf } from '../../protocol/errors.js';
import { remark } from '../output.js';
import { SshChannel } from './channel.js';
import { OWN_ACCOUNT } from './config.js';
import { SshSession } from './session.js';

const LOOPBACK = ['localhost', '127.0.0.1', '::1'];

/** The client is told of the connection only once the rig has accepted it. */
async function forward(rig: Rig, port: number, accept: () => ServerChannel, reject: () => void, gone: AbortSignal) {
  const closed = new AbortController();
  const signal = AbortSignal.any([gone, closed.signal]);
  const input = new PassThrough();
  let channel: SshChannel | undefined;
  const open = (): SshChannel => {
    const accepted = accept();
    accepted.once('close', () => closed.abort());
    return new SshChannel(accepted, signal, input);
  };
  const onOutput = (_name: string, bytes: Uint8Array): Promise<void> => (channel ??= open()).write('stdout', bytes);
  await rig.stream({ action: 'port_connect', port }, { input, onOutput, signal }).catch((error: unknown) => {
    if (!channel && !signal.aborted) remark(messageOf(error));
  });
  await (channel ? channel.end() : reject());
}

/** Gives the sessions that are open. Forwards into the host, the agent and X11 have no listener, and so are refused. */
function serveClient(rig: Rig, client: Connection, gone: AbortSignal): Set<SshSession> {
  const sessions = new Set<SshSession>();
  let user: string | undefined;
  // The client is this process's parent. The token of the server is what proves who it is.
  client.on('authentication', (attempt) => {
    user = attempt.username === OWN_ACCOUNT ? undefined : attempt.username;
    attempt.accept();
  });
  client.on('session', (accept) => {
    const closed = new AbortController();
    const accepted = accept();
    const session = new SshSession(rig, user, accepted, AbortSignal.any([gone, closed.signal]));
    sessions.add(session);
    (accepted as EventEmitter).once('close', () => {
      closed.abort();
      void session.running.then(() => sessions.delete(session));
    });
  });
  client.on('tcpip', (accept, reject, { destIP, destPort }) => {
    if (LOOPBACK.includes(destIP.toLowerCase())) return void forward(rig, destPort, accept, reject, gone);
    remark(`SSH forwards only to the rig's localhost, and not to ${destIP}.`);
    reject();
  });
  return sessions;
}

/** Serves one client on stdin and stdout, until it leaves or the signal aborts. */
export async function serveSsh(rig: Rig, interrupted: AbortSignal): Promise<void> {
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  // A client that is suspended has not gone, and a pipe tells of one that has.
  ssh2.Server.KEEPALIVE_CLIENT_INTERVAL = 0;
  const server = new ssh2.Server({ hostKeys: [privateKey.export({ type: 'sec1', format: 'pem' })] });
  const left = new AbortController();
  const gone = AbortSignal.any([interrupted, left.signal]);
  const leave = (): void => left.abort();
  let sessions = new Set<SshSession>();
  server.on('connection', (client) => (sessions = serveClient(rig, client.on('error', leave), gone)));
  const pipes = Duplex.from({ readable: process.stdin, writable: process.stdout });
  server.injectSocket(pipes.on('end', leave).on('error', leave) as Socket);
  if (!gone.aborted) await new Promise((resolve) => gone.addEventListener('abort', resolve));
  await Promise.all(Array.from(sessions, ({ running }) => running));
}
