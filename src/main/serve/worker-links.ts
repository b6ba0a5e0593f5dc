// The link between a worker that has been replaced and the one that serves. It is the same as that to a guest.
import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { atHostSpeed } from '../../adapters/host/host-speed.js';
import { FrameReader } from '../../adapters/link/frames.js';
import { type Accept, Mux } from '../../adapters/link/mux.js';
import type { Link } from '../../protocol/link.js';
import { Predecessor } from '../../service/reload/predecessor.js';

/** How long a replaced worker may take to name the actions that its callers wait for. */
const OFFERS_MS = 10_000;

function linkOver(socket: Socket, side: 'host' | 'guest', accept: Accept): Link {
  const mux = new Mux(side, socket, accept);
  const reader = new FrameReader();
  socket.on('data', (bytes: Buffer) => {
    try {
      reader.push(bytes);
      for (let frame = reader.next(); frame; frame = reader.next()) mux.receive(frame);
    } catch {
      socket.destroy();
    }
  });
  // Every error is followed by 'close'.
  socket.on('error', () => {}).once('close', () => mux.close());
  return mux;
}

export async function awaitSuccessors(path: string, meet: (link: Link) => void): Promise<void> {
  const server = createServer((socket) => meet(linkOver(socket, 'host', (_service, stream) => stream.close())));
  await once(server.listen(path), 'listening');
}

/** Resolves once each has named its actions. One that has ended meanwhile has none. */
export function meetPredecessors(paths: readonly string[]): Promise<Predecessor[]> {
  const meet = async (path: string): Promise<Predecessor> => {
    const predecessor = new Predecessor();
    const socket = connect(path);
    linkOver(socket, 'guest', (service, stream) => predecessor.accept(service, stream));
    const late = setTimeout(() => socket.destroy(), atHostSpeed(OFFERS_MS));
    await Promise.race([predecessor.hasOffered, new Promise((resolve) => socket.once('close', resolve))]);
    clearTimeout(late);
    return predecessor;
  };
  return Promise.all(paths.map(meet));
}
