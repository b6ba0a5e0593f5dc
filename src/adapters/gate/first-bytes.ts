import type { Duplex } from 'node:stream';
import { type Sniffed, sniff } from './sniff.js';

/** How long a client may be silent after bytes that could be either the start of a request or a message of its own. */
const UNSURE_MS = 250;
/** A real client sends its opening in a few pieces. Each piece costs a reading of all that came before. */
const MAX_PIECES = 4096;

/**
 * Waits until a client's first bytes show what it speaks, and leaves them unread. It gives up, with what it has, when the
 * client ends, when `withinMs` have passed, or after a silence that may be the client's waiting for an answer.
 */
export function readFirstBytes(client: Duplex, withinMs?: number): Promise<Sniffed> {
  return new Promise((resolve) => {
    let bytes = Buffer.alloc(0);
    let pieces = 0;
    let silence: NodeJS.Timeout | undefined;
    const finish = (): void => {
      clearTimeout(silence);
      clearTimeout(limit);
      client.off('readable', read).off('close', finish).off('end', finish);
      if (bytes.length > 0) client.unshift(bytes);
      resolve(sniff(bytes));
    };
    const read = (): void => {
      // It is also called at the end of the stream. Reading then would end it before the bytes are put back.
      if (client.readableLength === 0) return finish();
      bytes = Buffer.concat([bytes, client.read(client.readableLength)]);
      const { kind } = sniff(bytes);
      if (++pieces > MAX_PIECES) client.destroy();
      clearTimeout(silence);
      if (kind === 'unsure') silence = setTimeout(finish, UNSURE_MS);
      else if (kind !== 'incomplete') finish();
    };
    const limit = withinMs === undefined ? undefined : setTimeout(finish, withinMs);
    if (client.destroyed) return finish();
    client.on('readable', read).once('close', finish).once('end', finish);
  });
}
