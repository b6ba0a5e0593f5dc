import { once } from 'node:events';
import { createWriteStream } from 'node:fs';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream/promises';
import * as Effect from 'effect/Effect';
import * as Schedule from 'effect/Schedule';
import type { Scope } from 'effect/Scope';
import { z } from 'zod';
import { atHostSpeed } from '../host/host-speed.js';
import { type Keeper, listenOn } from '../machines/keeper.js';
import { step, type Task, together } from '../machines/task.js';

export const QMP_SOCKET = 'qmp';
export const LEAVE_SHARED_MEMORY = 'x-ignore-shared';
export const STATE_SOCKET = 'state';
/** In bytes a second. QEMU's own limit is meant for a network. */
const UNLIMITED = 2 ** 40;
const SILENCE_MS = 60_000;
const MAX_BYTES = 16 * 1024 * 1024;
/** The pause between two polls, as a share of the time so far. So a long wait stays within `MAX_BYTES` of answers. */
const POLL_SHARE = 1 / 20;

const message = z.object({ return: z.unknown().optional(), error: z.object({ desc: z.string() }).optional() });
export const migration = z.object({ status: z.string().optional(), 'error-desc': z.string().optional() });
export type MigrationState = z.infer<typeof migration>;

export function migrationFailure(state: MigrationState): Error {
  return new Error(`QEMU could not move the machine's state: ${state['error-desc'] ?? 'it gave no reason'}`);
}

/** Repeats a question until its answer says that the work is over, and gives that answer. */
export function poll<Reply>(ask: Task<Reply>, isOver: (reply: Reply) => boolean): Task<Reply> {
  return Effect.suspend(() => {
    const start = performance.now();
    const pause = (): number => Math.min(1000, (performance.now() - start) * POLL_SHARE);
    return Effect.repeat(ask, Schedule.addDelay(Schedule.recurUntil(isOver), pause));
  });
}

/** A short conversation with QEMU's monitor, one command at a time. */
export class Qmp {
  private readonly lines: AsyncIterator<string, undefined>;

  private constructor(private readonly socket: Socket) {
    const reader = createInterface({ input: socket });
    this.lines = reader[Symbol.asyncIterator]();
    // Every error is followed by 'close', which ends the lines.
    reader.on('error', () => {});
    socket.on('error', () => {}).on('close', () => reader.close());
    socket
      .setTimeout(atHostSpeed(SILENCE_MS), () => socket.destroy())
      .on('data', () => socket.bytesRead > MAX_BYTES && socket.destroy());
  }

  /** The connection ends with the scope. */
  static connect(keeper: Keeper): Effect.Effect<Qmp, unknown, Scope> {
    const connecting = step(async () => new Qmp(await keeper.connect(QMP_SOCKET)));
    return Effect.acquireRelease(connecting, ({ socket }) => Effect.sync(() => socket.destroy())).pipe(
      Effect.tap((qmp) => qmp.execute('qmp_capabilities')),
    );
  }

  /** QEMU serves one connection at a time, so whatever takes long is done with several short ones. */
  static using<Result>(keeper: Keeper, use: (qmp: Qmp) => Task<Result>): Task<Result> {
    return Effect.scoped(Effect.flatMap(Qmp.connect(keeper), use));
  }

  /** One command, on a connection of its own. */
  static once(keeper: Keeper, command: string, args?: object): Task<unknown> {
    return Qmp.using(keeper, (qmp) => qmp.execute(command, args));
  }

  execute(command: string, args: object = {}): Task<unknown> {
    return step(async () => {
      this.socket.write(`${JSON.stringify({ execute: command, arguments: args })}\n`);
      for (;;) {
        const { value } = await this.lines.next().catch(() => ({ value: undefined }));
        if (value === undefined) throw new Error('QEMU ended.');
        // The greeting and events have neither field.
        const reply = message.parse(JSON.parse(value));
        if (reply.error) throw new Error(`QEMU refused ${command}: ${reply.error.desc}`);
        if (reply.return !== undefined) return reply.return;
      }
    });
  }

  /** Loads a saved state. */
  migrateFrom(uri: string): Task {
    return this.setCapabilities({ [LEAVE_SHARED_MEMORY]: true }).pipe(
      Effect.andThen(this.execute('migrate-incoming', { uri })),
      Effect.andThen(this.untilMigrated()),
    );
  }

  /**
   * QEMU's sandbox lets it start no program, so the state goes to a socket. Memory that is shared with a file is left out.
   * With `pausesAtEnd`, QEMU waits for `migrate-continue` before it sends the last pages and the devices.
   */
  startMigration(socket: string, { pausesAtEnd }: { pausesAtEnd: boolean }): Task {
    return Effect.gen(this, function* () {
      yield* this.setCapabilities({ [LEAVE_SHARED_MEMORY]: true, 'pause-before-switchover': pausesAtEnd });
      // With no downtime to spend, QEMU does not stop the guest until it has sent each page once.
      yield* this.execute('migrate-set-parameters', { 'max-bandwidth': UNLIMITED, 'downtime-limit': 0 });
      yield* this.execute('migrate', { uri: `unix:${socket}` });
    });
  }

  /** Saves the state of a stopped guest. */
  migrateTo(file: string, { socketFolder }: Keeper): Task {
    const path = join(socketFolder, STATE_SOCKET);
    return Effect.gen(this, function* () {
      const server = yield* listenOn(path);
      const receive = step(async (signal) => {
        const [socket] = await once(server, 'connection', { signal });
        await pipeline(socket, createWriteStream(file, { highWaterMark: MAX_BYTES }), { signal });
      });
      const send = Effect.andThen(this.startMigration(path, { pausesAtEnd: false }), this.untilMigrated());
      yield* together([receive, send]);
    }).pipe(Effect.scoped);
  }

  private setCapabilities(states: Record<string, boolean>): Task<unknown> {
    const capabilities = Object.entries(states).map(([capability, state]) => ({ capability, state }));
    return this.execute('migrate-set-capabilities', { capabilities });
  }

  private untilMigrated(): Task {
    const ask = Effect.map(this.execute('query-migrate'), (reply) => migration.parse(reply));
    return poll(ask, ({ status }) => status === 'completed' || status === 'failed').pipe(
      Effect.flatMap((state) => (state.status === 'failed' ? Effect.fail(migrationFailure(state)) : Effect.void)),
    );
  }
}
