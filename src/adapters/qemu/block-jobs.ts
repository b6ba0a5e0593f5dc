import { randomBytes } from 'node:crypto';
import * as Effect from 'effect/Effect';
import { z } from 'zod';
import type { Keeper } from '../machines/keeper.js';
import type { Task } from '../machines/task.js';
import { poll, Qmp } from './qmp.js';

const jobs = z.array(z.object({ id: z.string(), status: z.string(), error: z.string().optional() }));

const listJobs = (keeper: Keeper): Task<z.infer<typeof jobs>> =>
  Effect.map(Qmp.once(keeper, 'query-jobs'), (reply) => jobs.parse(reply));

/** Has QEMU do some work on its disks, and waits for that. `meanwhile` runs now and then. An interruption leaves the job to `endJobs`. */
export function runJob(keeper: Keeper, command: string, args: object, meanwhile: Task = Effect.void): Task {
  return Effect.gen(function* () {
    const id = `job-${randomBytes(4).toString('hex')}`;
    yield* Qmp.once(keeper, command, { ...args, 'job-id': id, 'auto-dismiss': false });
    const own = Effect.map(listJobs(keeper), (all) => all.find((each) => each.id === id));
    const job = yield* poll(Effect.zipLeft(own, meanwhile), (found) => !found || found.status === 'concluded');
    yield* Qmp.once(keeper, 'job-dismiss', { id });
    if (job?.error) yield* Effect.fail(new Error(`QEMU could not copy the disk: ${job.error}`));
  });
}

/** Cancels and forgets all of QEMU's jobs. */
export function endJobs(keeper: Keeper): Task {
  return Effect.gen(function* () {
    const left = yield* listJobs(keeper);
    if (left.length === 0) return;
    // QEMU refuses this for a job that is already ending.
    for (const { id } of left) yield* Effect.ignore(Qmp.once(keeper, 'job-cancel', { id }));
    const ended = yield* poll(listJobs(keeper), (all) => all.every(({ status }) => status === 'concluded'));
    for (const { id } of ended) yield* Qmp.once(keeper, 'job-dismiss', { id });
  });
}
