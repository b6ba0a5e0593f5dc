import type { z } from 'zod';
import type { MachineAction } from '../../actors/actions/action-call.js';
import type { OpenOrder } from '../../actors/capacity/open-order.js';
import type { Core } from '../../actors/core.js';
import { newId } from '../../actors/host/ids.js';
import type { Saved } from '../../actors/host/machine.js';
import { cannotSave } from '../../actors/rig/boot.js';
import type { Rig } from '../../actors/rig/rig.js';
import { checkpointOf, newCheckpointName } from '../../actors/snapshots/decide.js';
import { heritageOf } from '../../actors/snapshots/heritage.js';
import { rigInfoOf } from '../../projections/rig-info.js';
import { type CheckpointInfo, copiedProgramsOf, type forkRequest } from '../../protocol/checkpoints.js';
import type { RigyardError } from '../../protocol/errors.js';
import { authorOf } from '../../protocol/principal.js';
import type { RigStatus } from '../../protocol/rig.js';
import type { Actors } from '../create-actors.js';
import { checkpointInfoOf } from './checkpoint-info.js';
import { type Copies, discard, type Place } from './copies.js';
import { forkSpec, type Source } from './copy-spec.js';

export type SnapshotParts = Pick<Actors, 'core' | 'admission' | 'snapshots' | 'policy'> & { copies: Copies };

export type ForkInput = z.output<typeof forkRequest> & Place;
type Named = string | null | undefined;

export const recordOf = (saved: Saved | undefined): Record<string, unknown> | undefined =>
  saved && { method: saved.method, paused_ms: saved.pausedMs };

export const unlessItCanSave =
  ({ backends }: Core) =>
  ({ spec }: Rig): RigyardError | undefined =>
    backends.get(spec.backend)?.restore ? undefined : cannotSave(spec);

export function forkAction({
  core,
  admission,
  snapshots,
  copies,
  policy,
}: SnapshotParts): MachineAction<ForkInput, { rigs: RigStatus[] }> {
  return {
    name: 'fork',
    mutates: false,
    record: ({ count, checkpoint }) => ({ count: count ?? 1, checkpoint: checkpoint ?? undefined }),
    refusal: unlessItCanSave(core),
    async run(input, { live, caller, signal, onFailure }) {
      const count = input.count ?? 1;
      const orderFor = async (source: Omit<Source, 'heritage'>): Promise<OpenOrder> => {
        const spec = forkSpec(caller, { ...source, heritage: heritageOf(live.rig) }, policy.worktreeRoots);
        return {
          ...(await copies.orderFor(caller, live.rig, input, spec)),
          endsBy: Date.parse(live.rig.spec.expires_at),
        };
      };
      const checkpoint = input.checkpoint ? checkpointOf(live.rig, input.checkpoint) : undefined;
      await using _held = checkpoint && snapshots.hold(checkpoint.snapshot);
      await admission.requireRoom(await orderFor({ snapshot: '', version: 0, name: null }), count);
      await using taken = checkpoint ? undefined : await snapshots.take(live, { signal, usedAtOnce: true });
      // Who has changed the rig is read after the save, so that it covers all that the snapshot holds.
      const order = await orderFor(checkpoint ?? { snapshot: taken?.id ?? '', version: live.rig.version, name: null });
      const children = await copies.open(order, count, signal);
      onFailure(() => discard(children));
      const rigs = children.map(({ rig }) => rigInfoOf(rig));
      const data = { rigs: rigs.map(({ id }) => id), checkpoint: checkpoint?.name ?? null };
      await live.mailbox.send({ type: 'RecordFork', by: authorOf(caller), data });
      const slots = rigs.map((rig) => `- slot "${rig.slot}" (${rig.id})`);
      const copied = copiedProgramsOf(rigs);
      return {
        summary: [
          'The forks are ready. Give a slot to act in one, and close those that you do not keep.',
          ...slots,
          ...copied.lines,
        ].join('\n'),
        guestTexts: [copied.names],
        fields: { rigs },
        record: recordOf(taken?.saved),
      };
    },
  };
}

export function checkpointAction({ core, snapshots }: SnapshotParts): MachineAction<Named, CheckpointInfo> {
  return {
    name: 'checkpoint',
    mutates: false,
    record: (name) => ({ name: name ?? undefined }),
    refusal: unlessItCanSave(core),
    async run(name, { live, caller, signal }) {
      // A name that would be refused is refused before the rig is paused.
      newCheckpointName(live.rig, name);
      await live.recorder.catchUp();
      await using taken = await snapshots.take(live, { signal });
      const saved = { checkpoint_id: newId('ckpt'), snapshot: taken.id, bytes: taken.bytes };
      // The snapshot is held until the log has answered, since an append that fails in an outage may have been stored.
      const after = await live.mailbox.sendThroughOutage({
        type: 'RecordCheckpoint',
        by: authorOf(caller),
        saved,
        name,
      });
      const fields = checkpointInfoOf(after, checkpointOf(after, saved.checkpoint_id));
      return {
        summary: `The checkpoint "${fields.name}" is made. It goes when the rig closes, unless a person keeps it.`,
        fields,
        record: recordOf(taken.saved),
      };
    },
  };
}
