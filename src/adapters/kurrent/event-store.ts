import { randomUUID } from 'node:crypto';
import type { BinaryEventData, ReadAllOptions, ReadStreamOptions } from '@kurrent/kurrentdb-client';
import pLimit from 'p-limit';
import { z } from 'zod';
import { positionOf } from '../../events/store/position.js';
import { fromRecord, toRecord } from '../../events/store/record.js';
import {
  AppendConflict,
  type Cursor,
  type EventStore,
  Outage,
  type RawEvent,
  type StoredEvent,
} from '../../events/store/store.js';
import { invalid, RigyardError } from '../../protocol/errors.js';
import { AppendWatch } from './append-watch.js';
import { Connection, type Recorded, Unreadable } from './connection.js';

const READS_AT_ONCE = 8;
/** What a server that gives no positions in the read of a stream puts in their place. */
const NO_POSITION = 2n ** 64n - 1n;

/** An event that lacks these was written by something else. It is read as a damaged one, and fails the check of the log. */
const METADATA = z.object({ hash: z.string(), epoch: z.coerce.number() }).catch({ hash: '', epoch: 0 });

interface Options {
  /** The epoch of the rig's claim, if it has one. */
  epochOf(rig: string): Promise<number | undefined>;
  /** What the names of its streams start with, before a dash. */
  category?: string;
  callMs?: number;
}

const eventOf = (raw: RawEvent): StoredEvent => fromRecord(raw);
const exactly = (position: bigint): ReadAllOptions => ({ fromPosition: { commit: position, prepare: position } });

/** A cursor is the event's position in `$all`. Its commit and prepare positions are the same, for an append over gRPC. */
function cursorOf(position: bigint | undefined): Cursor {
  if (position !== undefined && position !== NO_POSITION) return String(position);
  throw new RigyardError('unavailable', 'This KurrentDB does not give the positions of events. Use 22.10 or later.');
}

export async function openKurrentStore(
  url: string,
  options: Options,
): Promise<EventStore & { close(): Promise<void> }> {
  const prefix = `${options.category ?? 'rigyard'}-`;
  const connection = await Connection.open(url, options.callMs);
  const watch = new AppendWatch(() => connection.lastPosition());
  await connection.lastPosition();

  const rawOf = ({ streamId, revision, position, data, metadata }: Recorded): RawEvent => ({
    cursor: cursorOf(position?.commit),
    stream: streamId.slice(prefix.length),
    version: Number(revision) + 1,
    body: data instanceof Uint8Array ? Buffer.from(data).toString() : JSON.stringify(data),
    hash: METADATA.parse(metadata).hash,
  });

  const ofStream = (stream: string, range: ReadStreamOptions): Promise<Recorded[]> =>
    connection.read((client, base) => client.readStream(prefix + stream, { ...base, ...range }));

  /** The server reads on past other streams until it has `maxCount`. A read forwards includes its first position. */
  function ofAll(range: ReadAllOptions): Promise<Recorded[]> {
    const filter = { filterOn: 'streamName' as const, prefixes: [prefix], checkpointInterval: 1 };
    return connection.read((client, base) => client.readAll({ ...base, ...range, filter }));
  }

  async function lastOf(stream: string): Promise<Recorded | undefined> {
    return (await ofStream(stream, { direction: 'backwards', fromRevision: 'end', maxCount: 1 }))[0];
  }

  async function rawStream(stream: string, afterVersion: number, limit: number): Promise<RawEvent[]> {
    return (await ofStream(stream, { fromRevision: BigInt(afterVersion), maxCount: limit })).map(rawOf);
  }

  async function readRaw(after: Cursor | null, limit: number): Promise<RawEvent[]> {
    const page: RawEvent[] = [];
    for (let from = BigInt(positionOf(after)); page.length < limit; ) {
      const maxCount = limit - page.length + 1;
      const read = await ofAll({ ...(from > 0n && exactly(from)), maxCount }).catch((error: unknown) => {
        if (!(error instanceof Unreadable) || from === 0n) throw error;
        throw invalid(`after: KurrentDB has no event at the cursor ${from}.`);
      });
      // The deletion of a stream is an event in it.
      page.push(
        ...read.filter(({ type, position }) => position?.commit !== from && type !== '$streamDeleted').map(rawOf),
      );
      if (read.length < maxCount) break;
      from = BigInt(cursorOf(read.at(-1)?.position?.commit));
    }
    return page.slice(0, limit);
  }

  async function rawAtCursor(cursor: Cursor): Promise<RawEvent[]> {
    const position = BigInt(positionOf(cursor));
    const read = await ofAll({ ...exactly(position), maxCount: 1 }).catch((error: unknown) => {
      if (!(error instanceof Unreadable)) throw error;
      return [];
    });
    return read.filter((event) => event.position?.commit === position).map(rawOf);
  }

  const append: EventStore['append'] = async (stream, { version, epoch, claim }, events) => {
    const last = await lastOf(stream);
    const top = last ? { ...METADATA.parse(last.metadata), version: Number(last.revision) + 1 } : undefined;
    const requireClaim = async (): Promise<void> => {
      if ((top && top.epoch > epoch) || (claim !== undefined && (await options.epochOf(claim)) !== epoch))
        throw new AppendConflict(`${stream} has a later owner.`);
    };
    await requireClaim();
    if ((top?.version ?? 0) !== version)
      throw new AppendConflict(`${stream} is at version ${top?.version ?? 0}, not ${version}.`);
    if (events.length === 0) return [];

    let previous = top?.hash ?? null;
    const written = events.map((event, index) => {
      const { body, hash } = toRecord(stream, version + index + 1, previous, event);
      previous = hash;
      const proposed: BinaryEventData = {
        // Were it derived from the event, a second writer of the same one would be told that it had won too.
        id: randomUUID(),
        type: event.type,
        // The client parses JSON, and the hash is of the very bytes.
        contentType: 'application/octet-stream',
        data: Buffer.from(body),
        metadata: { hash, epoch: String(epoch) },
      };
      return { proposed, stored: { ...event, stream, version: version + index + 1, hash } };
    });
    const position = await connection.append(
      prefix + stream,
      version,
      written.map(({ proposed }) => proposed),
    );
    watch.wake();
    // The claim is in another database. If it still holds, any later owner reads these events. If not, no one acts on them.
    await requireClaim();

    // The reply has the position of the last event only.
    const earlier = events.length > 1 ? await rawStream(stream, version, events.length - 1) : [];
    if (earlier.length < events.length - 1) throw new Outage(`KurrentDB does not show what it has added to ${stream}.`);
    return written.map(({ stored }, index) => ({ ...stored, cursor: earlier[index]?.cursor ?? cursorOf(position) }));
  };

  return {
    append,
    readRaw,
    rawAt: async (stream, version) => (await rawStream(stream, version - 1, 1)).find((raw) => raw.version === version),
    // Positions count bytes, so a gap between two says nothing.
    firstHole: async () => null,
    readStream: async (stream, afterVersion, limit) => (await rawStream(stream, afterVersion, limit)).map(eventOf),
    async readLast(stream) {
      const last = await lastOf(stream);
      return last && eventOf(rawOf(last));
    },
    readAll: async (after, limit) => (await readRaw(after, limit)).map(eventOf),
    async readAt(cursors) {
      const limit = pLimit(READS_AT_ONCE);
      const found = await Promise.all(cursors.map((cursor) => limit(rawAtCursor, cursor))).finally(limit.clearQueue);
      return found.flat().map(eventOf);
    },
    async head() {
      const [last] = await ofAll({ direction: 'backwards', fromPosition: 'end', maxCount: 1 });
      return last ? cursorOf(last.position?.commit) : null;
    },
    onAppend: (listener) => watch.listen(listener),
    async close() {
      watch.stop();
      await connection.close();
    },
  };
}
