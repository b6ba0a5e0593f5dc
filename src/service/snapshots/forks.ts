import type { z } from 'zod';
import { goneError } from '../../actors/access/permissions.js';
import { isOutsider } from '../../actors/access/rig-audience.js';
import { RESUMED } from '../../actors/actions/notices.js';
import type { Admission, OpenOrder } from '../../actors/capacity/admission.js';
import { newId } from '../../actors/host/ids.js';
import { BootFailure } from '../../actors/host/machine.js';
import type { RigCheckpoint } from '../../actors/rig/affairs.js';
import { cannotSave } from '../../actors/rig/boot.js';
import type { ActOptions, Chokepoint, Deed } from '../../actors/rig/chokepoint.js';
import { closeUnwanted } from '../../actors/rig/close-unwanted.js';
import { type Decision, NOTHING, record, refuse } from '../../actors/rig/decision.js';
import type { LiveRig } from '../../actors/rig/live-rig.js';
import { isLive, type Rig } from '../../actors/rig/rig.js';
import { choose, type Core } from '../../actors/rig/supervisor.js';
import { heritageOf } from '../../actors/snapshots/heritage.js';
import type { Snapshots } from '../../actors/snapshots/snapshots.js';
import type { Workspaces } from '../../actors/workspace/workspaces.js';
import type { Scope } from '../../events/store/store.js';
import type { RigEvent } from '../../events/streams.js';
import { rigInfoOf } from '../../projections/rig-info.js';
import { type CheckpointInfo, copiedProgramsOf, type forkRequest, isCalled } from '../../protocol/checkpoints.js';
import { RigyardError } from '../../protocol/errors.js';
import { LIMITS } from '../../protocol/limits.js';
import { authorOf, type Principal, SERVER } from '../../protocol/principal.js';
import type { RigStatus } from '../../protocol/rig.js';
import type { RigPolicy } from '../rig/rig-policy.js';
import type { Rigs } from '../rig/rigs.js';
import { checkpointInfoOf } from './checkpoint-info.js';
import { forkSpec, freshSlot, type Source } from './descent.js';

export interface ForkSources {
  core: Core;
  rigs: Rigs;
  chokepoint: Chokepoint;
  admission: Admission;
  snapshots: Snapshots;
  workspaces: Workspaces;
  policy: RigPolicy;
}

/** Where one new rig goes, if not into a fresh slot of its parent's conversation. */
export type Place = { conversation?: string | null; slot?: string | null };
/** `text` is for a model. */
type Told<Fields> = Fields & { text: string };

const invalid = (detail: string): RigyardError => new RigyardError('invalid', detail);
const quoted = (checkpoints: readonly RigCheckpoint[]): string => checkpoints.map(({ name }) => `"${name}"`).join(', ');

/** With no name, the last. */
function checkpointOf({ checkpoints, spec }: Rig, typed: string | null | undefined): RigCheckpoint {
  const found = checkpoints.findLast(({ checkpoint_id: id, name }) => !typed || isCalled({ id, name }, typed));
  if (found) return found;
  const detail =
    checkpoints.length > 0 ? `has none of that name. It has ${quoted(checkpoints)}` : 'has none. Make one first';
  const hint = spec.origin ? " A copy does not inherit its parent's: open a new rig from one of those instead." : '';
  throw new RigyardError('not_found', `checkpoint: this rig ${detail}.${hint}`);
}

function nameFor({ checkpoints }: Rig, wanted: string | null | undefined): string {
  if (checkpoints.length >= LIMITS.checkpoints)
    throw new RigyardError(
      'too_large',
      `This rig has ${LIMITS.checkpoints} checkpoints, which is the limit. Remove one.`,
    );
  const called = (typed: string): RigCheckpoint | undefined =>
    checkpoints.find(({ name }) => isCalled({ id: '', name }, typed));
  const twin = wanted && called(wanted);
  if (twin) throw invalid(`name: this rig has a checkpoint "${twin.name}". Remove it, or give another name.`);
  let number = checkpoints.length + 1;
  while (called(`checkpoint-${number}`)) number++;
  return wanted ?? `checkpoint-${number}`;
}

function note(rig: Rig, caller: Principal, eventOf: () => RigEvent): Decision {
  return isLive(rig.state) ? record(authorOf(caller), eventOf()) : refuse(goneError(rig));
}

async function discard(lives: readonly LiveRig[]): Promise<void> {
  const command = { type: 'Close', caller: SERVER, discard: true } as const;
  await Promise.all(lives.map(async (live) => (await closeUnwanted(live, command)) && live.gone));
}

/** Forks, checkpoints and rewinds. Each is an action on its rig, and passes the chokepoint. */
export class Forks {
  private readonly sources: ForkSources;

  constructor(sources: ForkSources) {
    this.sources = sources;
  }

  /** Answers when all are ready. If one fails or the caller leaves, none stays. */
  fork(
    caller: Principal,
    id: string,
    request: z.output<typeof forkRequest> & Place,
    options: ActOptions,
  ): Promise<Told<{ rigs: RigStatus[] }>> {
    const { admission, snapshots, policy } = this.sources;
    const count = request.count ?? 1;
    const input = { count, checkpoint: request.checkpoint ?? undefined };
    let children: LiveRig[] = [];
    const forked = this.act(caller, id, options, { name: 'fork', mutates: false, input }, async (live, signal) => {
      const openingOf = (source: Omit<Source, 'heritage'>): Promise<OpenOrder> =>
        this.opening(
          caller,
          live.rig,
          request,
          forkSpec(caller, { ...source, heritage: heritageOf(live.rig) }, policy.worktreeRoots),
        ).then((opening) => ({ ...opening, endsBy: Date.parse(live.rig.spec.expires_at) }));
      const checkpoint = request.checkpoint ? checkpointOf(live.rig, request.checkpoint) : undefined;
      await using _held = checkpoint && snapshots.hold(checkpoint.snapshot);
      await admission.requireRoom(await openingOf({ snapshot: '', version: 0, name: null }), count);
      await using taken = checkpoint ? undefined : await snapshots.take(live, signal);
      // The marks are read after the save, so that they cover all that it holds.
      const opening = await openingOf(
        checkpoint ?? { snapshot: taken?.id ?? '', version: live.rig.version, name: null },
      );
      children = await this.boot(opening, count, signal);
      const rigs = children.map(({ rig }) => rigInfoOf(rig));
      const ids = rigs.map((rig) => rig.id);
      const data = { rigs: ids, checkpoint: checkpoint?.name ?? null };
      await live.mailbox.amend((rig) => note(rig, caller, () => ({ type: 'RigForked', data })));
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
        record: taken && { method: taken.method, paused_ms: taken.pausedMs },
      };
    });
    // The fork can still fail once they run, as it is recorded. Its caller then learns of none of them.
    return forked.catch((error: unknown) => discard(children).then(() => Promise.reject(error)));
  }

  checkpoint(
    caller: Principal,
    id: string,
    wanted: string | null | undefined,
    options: ActOptions,
  ): Promise<Told<CheckpointInfo>> {
    const deed = { name: 'checkpoint', mutates: false, input: { name: wanted ?? undefined } };
    return this.act(caller, id, options, deed, async (live, signal) => {
      nameFor(live.rig, wanted);
      await live.recorder.catchUp();
      await using taken = await this.sources.snapshots.take(live, signal, { lasts: true });
      const made = { checkpoint_id: newId('ckpt'), snapshot: taken.id, bytes: taken.bytes };
      // The snapshot is held until the log has answered: an append that fails in an outage may have been stored.
      const after = await live.mailbox.sendThroughOutage((rig) =>
        rig.checkpoints.some(({ snapshot }) => snapshot === taken.id)
          ? NOTHING
          : note(rig, caller, () => ({ type: 'CheckpointMade', data: { ...made, name: nameFor(rig, wanted) } })),
      );
      const fields = checkpointInfoOf(after, checkpointOf(after, made.checkpoint_id));
      return {
        summary: `The checkpoint "${fields.name}" is made. It goes when the rig closes, unless a person keeps it.`,
        fields,
        record: { method: taken.method, paused_ms: taken.pausedMs },
      };
    });
  }

  rewind(
    caller: Principal,
    id: string,
    typed: string | null | undefined,
    options: ActOptions,
  ): Promise<Told<{ rig: RigStatus }>> {
    const deed = { name: 'rewind', mutates: true, input: { checkpoint: typed ?? undefined } };
    return this.act(caller, id, options, deed, async (live, signal) => {
      const checkpoint = checkpointOf(live.rig, typed);
      await using _held = this.sources.snapshots.hold(checkpoint.snapshot);
      const kept = await live.rewind(authorOf(caller), checkpoint, signal).catch((error: unknown) => {
        if (!(error instanceof BootFailure)) throw error;
        throw new RigyardError('action_failed', `${error.message} The rig is as it was.`, error.consoleTail);
      });
      return { summary: `The rig is back at "${checkpoint.name}". ${RESUMED} ${kept}`.trim(), fields: { live } };
    }).then(({ live, text }) => ({ rig: rigInfoOf(live.rig), text }));
  }

  async opening(
    caller: Principal,
    parent: Scope,
    place: Place,
    spec: Omit<OpenOrder['spec'], 'slot' | 'recorded'>,
  ): Promise<OpenOrder> {
    const { core, workspaces, policy } = this.sources;
    const { workspace } = parent;
    const conversation = place.conversation ?? parent.conversation;
    return {
      workspace,
      conversation,
      by: authorOf(caller),
      lifetimeMs: choose(core.surfaces, 'surface', spec.surface).lifetimeMs,
      quotas: (await workspaces.get(workspace)).quotas,
      spec: {
        ...spec,
        slot: place.slot ?? freshSlot(),
        opened_by_outsider: isOutsider(caller, conversation) || undefined,
        forward_ports: spec.forward_ports && policy.forwardPorts,
        recorded: policy.recording.enabled,
      },
    };
  }

  /** Opens that rig and others like it, and waits until all are ready. */
  async start(opening: OpenOrder, count: number, signal: AbortSignal): Promise<RigStatus[]> {
    return (await this.boot(opening, count, signal)).map(({ rig }) => rigInfoOf(rig));
  }

  private async boot(opening: OpenOrder, count: number, signal: AbortSignal): Promise<LiveRig[]> {
    signal.throwIfAborted();
    const others = Array.from({ length: count - 1 }, () => ({
      ...opening,
      spec: { ...opening.spec, slot: freshSlot() },
    }));
    const lives = await this.sources.admission.openAll([opening, ...others]);
    try {
      const booting = lives.map(async (live) => {
        if (!isLive((await live.booted(signal)).state)) throw goneError(live.rig);
      });
      await Promise.all(booting);
      return lives;
    } catch (error) {
      await discard(lives);
      if (signal.aborted || !(error instanceof RigyardError)) throw error;
      throw new RigyardError(
        'action_failed',
        `No new rig is open. ${error.message.replace(/ Its disk is gone.*/, '')}`,
        error.guestText,
      );
    }
  }

  private async act<Fields extends object>(
    caller: Principal,
    id: string,
    options: ActOptions,
    deed: Pick<Deed<Fields>, 'name' | 'mutates' | 'input'>,
    run: (live: LiveRig, signal: AbortSignal) => ReturnType<Deed<Fields>['run']>,
  ): Promise<Told<Fields>> {
    const { core, rigs, chokepoint } = this.sources;
    const live = await rigs.live(caller, id);
    const barred = core.backends.get(live.rig.spec.backend)?.restore ? undefined : cannotSave(live.rig.spec);
    return chokepoint.do(live, caller, { ...deed, barred, run: (signal) => run(live, signal) }, options);
  }
}
