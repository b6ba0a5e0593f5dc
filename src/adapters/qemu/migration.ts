import { once } from 'node:events';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { addAbortSignal } from 'node:stream';
import * as Effect from 'effect/Effect';
import { type Keeper, listenOn } from '../machines/keeper.js';
import { step, type Task, waitFor } from '../machines/task.js';
import { MigrationStream } from './migration-stream.js';
import { PAGE_BYTES } from './pages/page-map.js';
import type { PageWriter } from './pages/page-writer.js';
import { migrationFailure, Qmp, STATE_SOCKET } from './qmp.js';
import { cancelMigration, migrationState, untilMigration } from './run-state.js';

/**
 * QEMU stops the guest as soon as it has sent each page once. To choose that moment, the server stops reading this far
 * before the end. Linux keeps its tables at the top of its memory, so what is left does not fit in the socket.
 */
const HELD_BYTES = 24 * 1024 ** 2;
const WATCH_MS = 50;

interface Plan {
  keeper: Keeper;
  memoryBytes: number;
  pages: PageWriter;
}

/** One stream from QEMU. */
interface Attempt {
  /** Aborts when the server may read past the place where it holds the stream. */
  released: AbortController;
  ended: AbortController;
  held: Promise<void>;
  state: Promise<Buffer>;
}

/** Reads all of a guest's memory from its QEMU. Most is read while the guest runs, and QEMU tracks what it changes meanwhile. */
export class Migration {
  private attempt: Attempt | undefined;

  constructor(private readonly plan: Plan) {}

  /**
   * The guest must be stopped, and may run again once this has ended. An emulator before QEMU 9.0 can miss the writes of
   * a guest that runs as the tracking starts.
   */
  start(): Task {
    const { keeper } = this.plan;
    const read = ([socket]: unknown[]): void => this.read(socket as Socket);
    return Effect.gen(function* () {
      const path = join(keeper.socketFolder, STATE_SOCKET);
      const server = yield* listenOn(path);
      const connected = once(server, 'connection').then(read);
      yield* Qmp.using(keeper, (qmp) => qmp.startMigration(path, { pausesAtEnd: true }));
      const state = yield* untilMigration(keeper, (status) => status !== 'setup');
      if (state.status === 'failed') yield* Effect.fail(migrationFailure(state));
      yield* waitFor(() => connected);
    }).pipe(Effect.scoped);
  }

  /** Waits until nearly all pages have been read once. */
  untilNearlyDone(): Task<unknown> {
    return waitFor(() => Promise.race([this.attempt?.held, this.attempt?.state]));
  }

  /** Runs work that needs the guest. If QEMU has reached the end after all, and stops the guest, the stream is given up. */
  whileGuestRuns(work: Task): Task {
    const look = Effect.flatMap(migrationState(this.plan.keeper), ({ status }) =>
      status === 'pre-switchover' ? Effect.uninterruptible(this.giveUp()) : Effect.void,
    );
    return Effect.raceFirst(work, Effect.forever(Effect.delay(look, WATCH_MS)));
  }

  /**
   * Reads the rest from a stopped guest, or all again if the stream was given up. It gives the state without its pages.
   * `first` runs before QEMU lets go of the disks, which it takes again when the guest resumes.
   */
  finish(first: Task): Task<Buffer> {
    const { keeper } = this.plan;
    const complete = Effect.gen(function* () {
      yield* first;
      let state = yield* untilMigration(keeper, (status) => status !== 'active');
      if (state.status === 'pre-switchover') {
        yield* Qmp.once(keeper, 'migrate-continue', { state: state.status });
        state = yield* untilMigration(keeper, (status) => status !== 'pre-switchover' && status !== 'device');
      }
      if (state.status !== 'completed') yield* Effect.fail(migrationFailure(state));
    });
    return Effect.gen(this, function* () {
      const { status } = yield* migrationState(keeper);
      if (status !== 'active' && status !== 'pre-switchover') yield* Effect.andThen(this.giveUp(), this.start());
      this.attempt?.released.abort();
      const received = waitFor(() => this.attempt?.state ?? Promise.reject(migrationFailure({})));
      return yield* Effect.zipRight(complete, received, { concurrent: true });
    });
  }

  /** Safe to repeat, and after `finish`. */
  giveUp(): Task {
    const stopReading = step(async () => {
      this.attempt?.ended.abort();
      await this.attempt?.state.catch(() => {});
    });
    return Effect.andThen(stopReading, cancelMigration(this.plan.keeper));
  }

  private read(socket: Socket): void {
    const released = new AbortController();
    const ended = new AbortController();
    const { signal } = ended;
    let reach = (): void => {};
    const held = new Promise<void>((resolve) => (reach = resolve));
    const hold = async (): Promise<void> => {
      reach();
      if (!released.signal.aborted) await once(released.signal, 'abort', { signal });
    };
    const state = receive(this.plan, addAbortSignal(signal, socket), hold, signal);
    // Whoever waits for it hears of a failure.
    state.catch(() => {});
    this.attempt = { released, ended, held, state };
  }
}

async function receive(
  { memoryBytes, pages }: Plan,
  socket: Socket,
  hold: () => Promise<void>,
  signal: AbortSignal,
): Promise<Buffer> {
  const stream = new MigrationStream(memoryBytes);
  // One run is compared while the next is read.
  let adding: Promise<void> = Promise.resolve();
  try {
    for await (const chunk of socket)
      for (const run of stream.push(chunk as Buffer)) {
        await adding;
        (adding = pages.add(run.first, run.pages, signal)).catch(() => {});
        if (run.first * PAGE_BYTES >= memoryBytes - HELD_BYTES) await hold();
      }
    await adding;
    const { runs, state } = stream.end();
    for (const run of runs) await pages.add(run.first, run.pages, signal);
    return state;
  } finally {
    await adding.catch(() => {});
  }
}
