import { randomBytes } from 'node:crypto';
import type { Duplex } from 'node:stream';
import { messageOf } from '../../protocol/errors.js';
import type { Link } from '../../protocol/link.js';
import { FrameReader, LinkFault, MARKER, NONCE_BYTES, PADDING } from './frames.js';
import { type Accept, Mux } from './mux.js';

export interface HostEnd extends Link {
  /** Resolves when the link is down: with what the guest did wrong, or with undefined if the connection just ended. */
  readonly down: Promise<string | undefined>;
  disconnect(): void;
}

const FIRST_RETRY_MS = 2000;
/** What an earlier connection can have left in flight is far less. */
const MAX_STALE_BYTES = 512 * 1024 * 1024;

/**
 * Greets the guest until it answers. The same steps serve first boot, restore and a server's restart. A guest that is
 * `fresh` holds no half frame, and is spared the padding, which is slow to read under emulation.
 */
export function connectLink(socket: Duplex, accept: Accept, signal: AbortSignal, fresh = false): Promise<HostEnd> {
  return new Promise((resolve, reject) => {
    const reader = new FrameReader();
    let mux: Mux | undefined;
    let nonce: Buffer;
    let retry: NodeJS.Timeout;
    let staleBytes = 0;
    let fault: string | undefined;

    const greet = (retryMs: number): void => {
      nonce = randomBytes(NONCE_BYTES);
      const padding = fresh && retryMs === FIRST_RETRY_MS ? [] : [PADDING];
      socket.write(Buffer.concat([...padding, MARKER, nonce]));
      retry = setTimeout(greet, retryMs, retryMs * 2);
    };
    const disconnect = (): void => void socket.destroy();
    const stopGreeting = (): void => {
      clearTimeout(retry);
      signal.removeEventListener('abort', disconnect);
    };
    const down = new Promise<string | undefined>((settle) => {
      socket.once('close', () => {
        stopGreeting();
        // The rig learns that its machine is gone before its actions learn that their streams are.
        settle(fault);
        mux?.close();
        reject(signal.aborted ? signal.reason : new Error(fault ?? 'The machine ended before its agent answered.'));
      });
    });
    const awaitAnswer = (bytes: Buffer): void => {
      staleBytes += bytes.length;
      if (staleBytes > MAX_STALE_BYTES) throw new LinkFault('it flooded the link');
      for (let answer = reader.nextNonce(); answer; answer = reader.nextNonce()) {
        if (!answer.equals(nonce)) continue;
        stopGreeting();
        mux = new Mux('host', socket, accept);
        return resolve({ open: mux.open.bind(mux), down, disconnect });
      }
    };

    // Every error is followed by 'close'.
    socket.on('error', () => {});
    socket.on('data', (bytes: Buffer) => {
      try {
        reader.push(bytes);
        if (!mux) awaitAnswer(bytes);
        if (mux) for (let frame = reader.next(); frame; frame = reader.next()) mux.receive(frame);
      } catch (error) {
        fault = `The guest broke the link: ${messageOf(error)}.`;
        disconnect();
      }
    });
    signal.addEventListener('abort', disconnect);
    if (signal.aborted || socket.destroyed) {
      disconnect();
      reject(signal.reason ?? new Error('The machine ended before its agent answered.'));
    } else greet(FIRST_RETRY_MS);
  });
}
