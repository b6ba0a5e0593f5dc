import type { z } from 'zod';
import type { Admission } from '../actors/admission.js';
import { viewerRefusal } from '../actors/permissions.js';
import { type Core, choose } from '../actors/supervisor.js';
import { RigyardError } from '../protocol/errors.js';
import { authorOf, type Principal } from '../protocol/principal.js';
import { DEFAULT_SLOT, type openRequest, type RigInfo } from '../protocol/rig.js';
import { rigInfoOf } from '../projections/rig-info.js';
import { grantedWorktree } from './worktree-grant.js';

/** What the owner has set for all rigs. */
export interface RigPolicy {
  memoryBudgetBytes: number;
  defaultBackend: string;
  allowedBackends: readonly string[];
  worktreeRoots: readonly string[];
}

/** Turns a caller's request into a rig, within what that caller may have. */
export class Opener {
  private readonly core: Core;
  private readonly admission: Admission;
  private readonly policy: RigPolicy;

  constructor(core: Core, admission: Admission, policy: RigPolicy) {
    this.core = core;
    this.admission = admission;
    this.policy = policy;
  }

  async open(caller: Principal, request: z.output<typeof openRequest>): Promise<RigInfo> {
    const refusal = viewerRefusal(caller);
    if (refusal) throw refusal;
    const conversation = request.conversation ?? caller.conversation;
    if (caller.conversation !== null && conversation !== caller.conversation) {
      throw new RigyardError('forbidden', `conversation: this token is for "${caller.conversation}" only.`);
    }

    const surface = choose(this.core.surfaces, 'surface', request.surface);
    if (request.engine) throw new RigyardError('invalid', `engine: a ${request.surface} rig has none.`);
    const backend = choose(this.core.backends, 'backend', request.backend ?? this.policy.defaultBackend);
    if (!this.policy.allowedBackends.includes(backend.name)) {
      throw new RigyardError('forbidden', `backend: ${backend.name} is not among [rigs] allowed_backends.`);
    }
    const folder = request.worktree ?? caller.worktree;
    const worktree = folder === null ? null : await grantedWorktree(caller, folder, this.policy.worktreeRoots);
    const status = await backend.check();
    if (!status.available) throw new RigyardError('unavailable', `${status.detail} ${status.fix}`);

    const live = await this.admission.open({
      workspace: caller.workspace,
      conversation,
      by: authorOf(caller),
      lifetimeMs: surface.lifetimeMs,
      spec: {
        surface: request.surface,
        slot: request.slot ?? DEFAULT_SLOT,
        engine: null,
        backend: backend.name,
        enclosure: backend.enclosure,
        memory_bytes: request.memory ?? surface.memoryBytes,
        idle_ms: surface.idleMs,
        worktree,
      },
    });
    return rigInfoOf(live.rig);
  }
}
