import { pendingAsks } from '../actors/asks/decide.js';
import { askIn } from '../actors/asks/asking.js';
import { openForwardsOf } from '../actors/ports/decide.js';
import { takesSteps } from '../actors/snapshots/decide-steps.js';
import { lastStepOf } from '../actors/snapshots/steps.js';
import { parentOf } from '../actors/snapshots/heritage.js';
import { deadlinesOf } from '../actors/rig/deadlines.js';
import type { Rig } from '../actors/rig/rig.js';
import { describeImage } from '../protocol/images.js';
import type { RigStatus } from '../protocol/rig.js';
import { isoTime } from '../protocol/units.js';

/** A rig as callers see it. */
export function rigInfoOf(rig: Rig): RigStatus {
  const { spec, machine, control } = rig;
  const { park, release, lifetime } = deadlinesOf(rig);
  const hibernation = rig.state === 'hibernated' ? rig.hibernation : null;
  const close = (spec.lasting ? undefined : release) ?? Number.POSITIVE_INFINITY;
  return {
    id: rig.id,
    version: rig.version,
    surface: spec.surface,
    state: rig.state,
    stage: rig.stage,
    backend: spec.backend,
    host: spec.host.name,
    enclosure: spec.enclosure,
    network: spec.enclosure === 'none' ? 'host' : 'gate',
    device: machine?.device?.name ?? null,
    keeps_state: spec.device?.own_instance === false,
    park: machine?.device?.freezes === false ? 'pauses_view' : 'freezes',
    accelerator: machine?.accelerator ?? null,
    image: spec.image ? describeImage(spec.image) : (machine?.image ?? null),
    workspace: rig.workspace,
    conversation: rig.conversation,
    slot: spec.slot,
    engine: spec.engine,
    parent: parentOf(spec),
    can_fork: machine?.can_save ?? false,
    checkpoints: rig.checkpoints.map(({ checkpoint_id, name }) => ({ id: checkpoint_id, name })),
    takes_steps: takesSteps(rig),
    steps: rig.steps.length,
    last_step: lastStepOf(rig),
    undo_step: rig.undoStep,
    lasting: spec.lasting ?? false,
    hibernation: hibernation && {
      reason: hibernation.reason,
      bytes: hibernation.bytes,
      lost_memory: hibernation.lost_memory,
    },
    memory_bytes: spec.memory_bytes,
    cpus: spec.cpus ?? null,
    labels: spec.labels ?? {},
    user: spec.user ?? 'root',
    env_names: spec.env?.names ?? [],
    worktree: spec.worktree,
    local_worktree: spec.local_worktree,
    include: spec.include ?? [],
    repository: spec.repository?.url ?? null,
    allow: rig.allow,
    asks: pendingAsks(rig).map(({ id }) => askIn(rig, id)),
    forwards: openForwardsOf(rig).map(({ version: _version, ...forward }) => forward),
    notes: [...(machine?.notes ?? []), ...(rig.lostProcesses ? [rig.lostProcesses.note] : [])],
    copied_programs: machine?.copied_programs ?? [],
    controller: control && { name: control.holder.name, kind: control.holder.kind },
    running_actions: Object.entries(rig.actions).map(([action_id, running]) => ({ action_id, ...running })),
    opened_by: rig.openedBy,
    agent: spec.agent ?? null,
    private: spec.private ?? false,
    opened_at: isoTime(rig.openedAt),
    last_used_at: isoTime(rig.lastUsedAt),
    parks_at: park === undefined ? null : isoTime(park),
    hibernates_at: spec.lasting && release !== undefined ? isoTime(release) : null,
    closes_at: lifetime === undefined ? null : isoTime(Math.min(close, lifetime)),
    expires_at: spec.expires_at,
    close_reason: rig.closeReason,
    failure: rig.failure,
    rescued: rig.rescues.last !== null,
    rescue: rig.rescues.last,
    rescue_failure: rig.rescues.failure,
    recording: !spec.recorded ? 'off' : rig.recordingPaused ? 'paused' : 'on',
  };
}
