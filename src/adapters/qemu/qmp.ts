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
import { runTask, step, type Task, together } from '../machines/task.js';

export const QMP_SOCKET = 'qmp';
export const LEAVE_SHARED_MEMORY = 'x-ignore-shared';
const STATE_SOCKET = 'state';
/** In bytes a second. QEMU's own limit is meant for a network. */
const UNLIMITED = 2 ** 40;
const SILENCE_MS = 60_000;
const MAX_BYTES = 16 * 1024 * 1024;
/** The pause between two polls, as a share of the time so far. So a long wait stays within `MAX_BYTES` of answers. */
const POLL_SHARE = 1 / 20;

const message = z.object({ return: z.unknown().optional(), error: z.object({ desc: z.string() }).optional() });
const migration = z.object({ status: z.string().optional(), 'error-desc': z.string().optional() });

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

  /** One command, on a connection of its own. */
  static ask(keeper: Keeper, command: string): Promise<unknown> {
    return runTask(Effect.scoped(Effect.flatMap(Qmp.connect(keeper), (qmp) => qmp.execute(command))));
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

  /** Repeats a query until its reply says that the work is over, and gives that reply. */
  poll<Reply>(query: string, schema: z.ZodType<Reply>, isOver: (reply: Reply) => boolean): Task<Reply> {
    return Effect.suspend(() => {
      const start = performance.now();
      const pause = (): number => Math.min(1000, (performance.now() - start) * POLL_SHARE);
      const replies = Schedule.addDelay(Schedule.recurUntil(isOver), pause);
      const ask = Effect.map(this.execute(query), (reply) => schema.parse(reply));
      return Effect.repeat(ask, replies);
    });
  }

  /** Saves or loads the state of the devices. Memory that is shared with a file is left out. */
  migrate(command: 'migrate' | 'migrate-incoming', uri: string): Task {
    return Effect.gen(this, function* () {
      yield* this.execute('migrate-set-capabilities', {
        capabilities: [{ capability: LEAVE_SHARED_MEMORY, state: true }],
      });
      yield* this.execute(command, { uri });
      const outcome = yield* this.poll(
        'query-migrate',
        migration,
        ({ status }) => status === 'completed' || status === 'failed',
      );
      const why = outcome['error-desc'] ?? 'it gave no reason';
      if (outcome.status === 'failed') yield* Effect.fail(new Error(`QEMU could not move the machine's state: ${why}`));
    });
  }

  /** QEMU's sandbox lets it start no program, so the state comes over a socket. */
  migrateTo(file: string, { socketFolder }: Keeper): Task {
    const path = join(socketFolder, STATE_SOCKET);
    return Effect.gen(this, function* () {
      const server = yield* listenOn(path);
      yield* this.execute('migrate-set-parameters', { 'max-bandwidth': UNLIMITED });
      const receive = step(async (signal) => {
        const [socket] = await once(server, 'connection', { signal });
        await pipeline(socket, createWriteStream(file, { highWaterMark: MAX_BYTES }), { signal });
      });
      yield* together([receive, this.migrate('migrate', `unix:${path}`)]);
    }).pipe(Effect.scoped);
  }
}
