import type * as Kurrent from '@kurrent/kurrentdb-client';
import { AppendConflict, Outage } from '../../events/store/store.js';
import { AbortScope, unlessAborted } from '../../protocol/abort.js';
import { messageOf, RigyardError } from '../../protocol/errors.js';
import { type Address, badAddress, parseAddress } from './address.js';

const PACKAGE = '@kurrent/kurrentdb-client';
const CALL_MS = 10_000;

type Client = Kurrent.KurrentDBClient;
export type Recorded = Kurrent.RecordedEvent;
type Reading = (client: Client, base: Kurrent.BaseOptions) => AsyncIterable<{ event?: Recorded | undefined }>;

/** The server answers, and yet fails this read. It does so for a position that is within a record. */
export class Unreadable extends Outage {}

const kindOf = (error: unknown): unknown => (error instanceof Error && 'type' in error ? error.type : undefined);

/**
 * The official client, with a deadline for each call, and Rigyard's errors. It appends through grpc-js, which reconnects.
 * It reads through a native addon, which gives up for good once it has failed to, and must then be made anew.
 */
export class Connection {
  private readonly writer: Client;
  private reader: Client;

  static async open(url: string, callMs = CALL_MS): Promise<Connection> {
    const address = parseAddress(url);
    const library = await import('@kurrent/kurrentdb-client').catch((error: unknown) => {
      const why = messageOf(error).split('\n')[0];
      const fix = 'Install Rigyard with its optional dependencies (npm install --include=optional).';
      throw new RigyardError(
        'unavailable',
        `[store] events needs the package ${PACKAGE}. ${fix} It did not load: ${why}`,
      );
    });
    try {
      return new Connection(library, address, callMs);
    } catch (error) {
      throw badAddress(messageOf(error));
    }
  }

  private constructor(
    private readonly library: typeof Kurrent,
    private readonly address: Address,
    private readonly callMs: number,
  ) {
    this.reader = this.writer = this.newClient();
  }

  /** Gives the position of the last of them. */
  async append(stream: string, version: number, events: Kurrent.BinaryEventData[]): Promise<bigint | undefined> {
    // With credentials of its own, even empty ones, an append is a call of its own. Otherwise appends share one call,
    // which has no deadline, and whose failure can be an unhandled rejection.
    const options = { credentials: this.address.credentials, deadline: this.callMs };
    const streamState = version === 0 ? 'no_stream' : BigInt(version - 1);
    const result = await this.inTime(this.writer.appendToStream(stream, events, { ...options, streamState })).catch(
      (error: unknown) => {
        if (kindOf(error) !== 'wrong-expected-version') throw this.explain(error);
      },
    );
    if (!result?.success) throw new AppendConflict(`${stream} is no longer at version ${version}.`);
    return result.position?.commit;
  }

  /** A stream that is not there is empty. */
  async read(reading: Reading): Promise<Recorded[]> {
    const { reader } = this;
    try {
      return await this.collect(reader, reading);
    } catch (error) {
      if (kindOf(error) !== 'unavailable' && kindOf(error) !== 'not-leader') throw this.explain(error);
    }
    if (!(await this.answers(reader)) && this.reader === reader) this.reader = this.newClient();
    const next = this.reader;
    return this.collect(next, reading).catch(async (error: unknown) => {
      if (kindOf(error) !== 'unavailable' || next !== reader || !(await this.answers(next))) throw this.explain(error);
      throw new Unreadable(`KurrentDB at ${this.address.hosts} fails to read part of its log.`);
    });
  }

  /** Of the last event in the database, whoever wrote it. */
  async lastPosition(): Promise<bigint | undefined> {
    return (await this.read(lastOfAll))[0]?.position?.commit;
  }

  close(): Promise<void> {
    return this.writer.dispose();
  }

  private async answers(client: Client): Promise<boolean> {
    const [probe] = await Promise.allSettled([this.collect(client, lastOfAll)]);
    return probe.status === 'fulfilled';
  }

  private newClient(): Client {
    return this.library.KurrentDBClient.connectionString(this.address.connectionString);
  }

  private collect(client: Client, reading: Reading): Promise<Recorded[]> {
    const { credentials } = this.address;
    const all = async (): Promise<Recorded[]> => {
      const events = [];
      // A follower may not yet have what was acknowledged.
      for await (const { event } of reading(client, {
        requiresLeader: true,
        ...(credentials.username && { credentials }),
      }))
        if (event) events.push(event);
      return events;
    };
    return this.inTime(all()).catch((error: unknown) => {
      if (kindOf(error) !== 'stream-not-found') throw error;
      return [];
    });
  }

  private async inTime<T>(work: Promise<T>): Promise<T> {
    using scope = new AbortScope().abortAfter(this.callMs, () => new Error(`no answer in ${this.callMs / 1000} s`));
    return await unlessAborted(work, scope.signal);
  }

  private explain(error: unknown): RigyardError {
    const server = `KurrentDB at ${this.address.hosts}`;
    switch (kindOf(error)) {
      case 'access-denied':
        return new RigyardError(
          'unavailable',
          `${server} refuses the user in [store] events. Check the password, and that the user may read $all.`,
        );
      case 'stream-deleted':
        return new RigyardError('unavailable', `A stream of Rigyard's was deleted from ${server}. Restore a backup.`);
      case 'maximum-append-size-exceeded':
        return new RigyardError('too_large', `${server} refuses an append this large. Raise its MaxAppendSize.`);
      case 'unavailable':
        return new Outage(
          `${server} cannot be reached. Check that it runs, and the port and \`tls\` in [store] events.`,
        );
      default:
        return new Outage(`${server} cannot be reached: ${messageOf(error)}.`);
    }
  }
}

const lastOfAll: Reading = (client, base) =>
  client.readAll({ ...base, direction: 'backwards', fromPosition: 'end', maxCount: 1 });
