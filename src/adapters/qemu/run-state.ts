import * as Effect from 'effect/Effect';
import { z } from 'zod';
import type { Keeper } from '../machines/keeper.js';
import type { Task } from '../machines/task.js';
import { migration, type MigrationState, poll, Qmp } from './qmp.js';

const runState = z.object({ status: z.string() });
/** QEMU lets no guest resume in this state. */
const ENDING_MIGRATION = 'finish-migrate';

const isOver = (status?: string): boolean => [undefined, 'none', 'completed', 'failed', 'cancelled'].includes(status);

export function runStateOf(keeper: Keeper): Task<string> {
  return Effect.map(Qmp.once(keeper, 'query-status'), (reply) => runState.parse(reply).status);
}

export function migrationState(keeper: Keeper): Task<MigrationState> {
  return Effect.map(Qmp.once(keeper, 'query-migrate'), (reply) => migration.parse(reply));
}

export function untilMigration(keeper: Keeper, isReached: (status?: string) => boolean): Task<MigrationState> {
  return poll(migrationState(keeper), ({ status }) => isReached(status));
}

/** Ends a migration that a save has left, if there is one. */
export function cancelMigration(keeper: Keeper): Task {
  return Effect.gen(function* () {
    if (isOver((yield* migrationState(keeper)).status)) return;
    yield* Qmp.once(keeper, 'migrate_cancel');
    yield* untilMigration(keeper, isOver);
  });
}

/** Lets the guest run, even if a server was killed in the middle of a migration. */
export function resume(keeper: Keeper): Task {
  const run = Effect.asVoid(Qmp.once(keeper, 'cont'));
  return Effect.catchAll(run, () =>
    Effect.gen(function* () {
      yield* cancelMigration(keeper);
      yield* poll(runStateOf(keeper), (state) => state !== ENDING_MIGRATION);
      yield* run;
    }),
  );
}
