import type { z } from 'zod';
import { isOutsider } from '../../actors/access/rig-audience.js';
import type { OpenOrder } from '../../actors/capacity/open-order.js';
import { choose } from '../../actors/core.js';
import type { ReachingRig } from '../../actors/egress/reach.js';
import type { Backend } from '../../actors/host/machine.js';
import { cannotLast, requireMayMakeLasting } from '../../actors/lasting/decide.js';
import { isLive, type Rig } from '../../actors/rig/rig.js';
import { isOfKind, type KeptCheckpoint } from '../../actors/snapshots/evolve.js';
import { type ConfiguredSurface, imageOf, type Surface } from '../../plugin/surface.js';
import { rigInfoOf } from '../../projections/rig-info.js';
import { forbidden, invalid, requireAvailable, RigyardError } from '../../protocol/errors.js';
import { authorOf, personOf, type Principal, sameAuthor } from '../../protocol/principal.js';
import type { openRequest } from '../../protocol/requests.js';
import { DEFAULT_SLOT, type RigStatus } from '../../protocol/rig.js';
import { may } from '../../protocol/rights.js';
import { NOT_REACHED } from '../access/rig-access.js';
import type { Actors } from '../create-actors.js';
import { imagesOf, imageToOpen } from '../images/choice.js';
import { fitsStartingPoint, isOwnStart, startingSpec } from '../snapshots/copy-spec.js';
import {
  agentFor,
  backendFor,
  cpusFor,
  engineFor,
  includedBy,
  isHere,
  lifetimeFor,
  ownRepositories,
  requireOwnConversation,
  requireShellFor,
  worktreeFor,
} from './open-rules.js';
import { deviceFor, requireSameDevice } from './phone-choice.js';

type Request = z.output<typeof openRequest>;

type Parts = Pick<
  Actors,
  | 'core'
  | 'admission'
  | 'launcher'
  | 'egress'
  | 'workspaces'
  | 'snapshots'
  | 'policy'
  | 'rigAccess'
  | 'lives'
  | 'openingEnv'
>;

const NO_SUCH_START =
  "from_checkpoint: you have kept no checkpoint of that id with this rig's surface, backend and memory. One of a private rig starts only a private rig.";

/** Turns a caller's request into a rig, within what that caller may have. */
export class Opener {
  constructor(private readonly parts: Parts) {}

  /** Opens the rig on this host. `among` are the other hosts that could run it. */
  async open(caller: Principal, request: Request, among: readonly string[] = []): Promise<RigStatus> {
    const { core, policy, admission, launcher, workspaces, snapshots, openingEnv } = this.parts;
    const conversation = request.conversation ?? caller.conversation;
    requireOwnConversation(caller, conversation);

    const surface = choose(core.surfaces, 'surface', request.surface);
    const engine = engineFor(surface.definition, request);
    requireShellFor(surface.definition, request);
    const backend = backendFor(core, policy, request, surface.definition);
    const slot = request.slot ?? DEFAULT_SLOT;
    const worktree = await worktreeFor(policy, caller, request, surface.definition);
    const { workspace } = caller;
    const by = authorOf(caller);
    const opened_by_outsider = isOutsider(caller, conversation) || undefined;
    const agent = agentFor(caller, request, { conversation, backend, surface: surface.definition });
    const isPrivate =
      agent !== undefined ||
      (request.private ?? this.isBesidePrivate(caller, conversation, surface.definition)) ||
      undefined;
    const bareSpec = { host_ports: [], repositories: [], opened_by_outsider, private: isPrivate };
    const bare = { workspace, conversation, openedBy: by, allow: [], spec: bareSpec };
    const reach = await this.reachFor(caller, request, bare);
    const joins = admission.isTaken({ workspace, conversation, spec: { surface: request.surface, engine, slot } });
    if (request.lasting) requireMayMakeLasting(caller);
    if (request.lasting && !joins && ('attach' in backend || !backend.restore))
      throw cannotLast({ backend: backend.name, device: 'attach' in backend });
    const lifetimeMs = lifetimeFor(request.lasting ? policy.lastingLifetimeMs : surface.lifetimeMs, request);
    const machine = await ('attach' in backend
      ? deviceFor(caller, request, surface, joins ? undefined : backend)
      : this.imageFor(caller, request, { surface, engine, backend, joins }));

    const asked: OpenOrder['spec'] = {
      surface: request.surface,
      slot,
      engine,
      backend: backend.name,
      enclosure: backend.enclosure,
      ...machine,
      memory_bytes: request.memory ?? surface.memoryBytes,
      cpus: cpusFor(backend, request),
      labels: Object.keys(request.labels ?? {}).length > 0 ? (request.labels ?? undefined) : undefined,
      idle_ms: Math.min(surface.idleMs, request.idle ?? surface.idleMs),
      user: request.user ?? undefined,
      worktree,
      local_worktree: request.local_worktree ?? null,
      include: includedBy(caller, request, worktree),
      repository: request.repository ? { url: request.repository, ref: request.ref ?? null } : null,
      repositories: await ownRepositories(caller, request, surface.definition, worktree),
      ...reach,
      ask_on_refusal: request.ask_on_refusal || undefined,
      forward_ports: policy.forwardPorts && request.forward_ports !== false,
      recorded: policy.recording.enabled,
      private: isPrivate,
      opened_by_outsider,
      agent,
      discards_work: request.discard || undefined,
      lasting: request.lasting || undefined,
      steps: policy.stepsEnabled ? (request.steps ?? undefined) : false,
    };
    const { quotas, kept } = await workspaces.get(workspace);
    const isUsable = (each: KeptCheckpoint): boolean =>
      isHere(core, each) && policy.allowedBackends.includes(each.heritage.spec.backend);
    const start = kept.find((each) => this.startsFrom(caller, each, asked, request) && isUsable(each));
    if (request.from_checkpoint && !start && !joins) throw new RigyardError('not_found', NO_SUCH_START);
    await using _held = start && snapshots.hold(start.snapshot);
    const spec = start ? startingSpec(asked, start) : asked;
    // A starting point's variables are not for the rigs that start there, so those get their own, or none.
    const needsEnv = Object.keys(request.env ?? {}).length > 0 || start?.heritage.spec.env;
    const env = needsEnv ? await openingEnv.put(request.env ?? {}) : undefined;
    const opening = admission.open({
      workspace,
      conversation,
      by,
      launcher,
      lifetimeMs,
      quotas,
      spec: { ...spec, env },
      among,
    });
    const live = await opening.catch(async (error: unknown) => {
      await openingEnv.remove(env);
      throw error;
    });
    if (live.rig.spec.env?.id !== env?.id) await openingEnv.remove(env);
    this.requireJoinable(caller, live.rig, request);
    requireSameDevice(live.rig, request);
    if (request.lasting && !live.rig.spec.lasting) {
      await live.booted(live.ending);
      await live.makeLasting(caller, lifetimeMs);
    }
    return rigInfoOf(live.rig);
  }

  /** An open gives the rig that is in its slot, whoever opened that. */
  private requireJoinable(caller: Principal, rig: Rig, request: Request): void {
    const instead = 'Name another slot or conversation.';
    if (rig.spec.private && !this.parts.rigAccess.sees(caller, rig))
      throw new RigyardError('not_found', `slot: this slot is not available to you. ${instead}`);
    if (!this.parts.rigAccess.reaches(caller, rig))
      throw forbidden(`slot: someone else's rig is open in this slot. ${NOT_REACHED} ${instead}`);
    if (request.user && request.user !== (rig.spec.user ?? 'root'))
      throw invalid(`user: ${rig.id} is open in this slot, as ${rig.spec.user ?? 'root'}. ${instead}`);
    const lacking = Object.keys(request.env ?? {}).find((name) => !rig.spec.env?.names.includes(name));
    if (lacking) throw invalid(`env: ${rig.id} is open in this slot, without ${lacking}. ${instead}`);
    const [other] =
      Object.entries(request.labels ?? {}).find(([name, value]) => rig.spec.labels?.[name] !== value) ?? [];
    if (other) throw invalid(`labels: ${rig.id} is open in this slot, without that ${other}. ${instead}`);
    if (request.agent && (request.agent !== rig.spec.agent || !sameAuthor(rig.openedBy, authorOf(caller))))
      throw invalid(`agent: ${rig.id} is open in this slot, and you did not open it for ${request.agent}. ${instead}`);
    if (request.private && !(rig.spec.private && personOf(rig.openedBy) === personOf(authorOf(caller))))
      throw invalid(`private: ${rig.id} is open in this slot, and others can reach it. ${instead}`);
  }

  /** A browser shows what its terminal rig serves, so beside a private one it is private too. */
  private isBesidePrivate(caller: Principal, conversation: string | null, { neighbour }: Surface): boolean {
    const isOwn = (rig: Rig): boolean =>
      rig.workspace === caller.workspace && personOf(rig.openedBy) === personOf(authorOf(caller));
    const isBeside = (rig: Rig): boolean =>
      conversation !== null && rig.conversation === conversation && rig.spec.surface === neighbour;
    return this.parts.lives.rigs().some((rig) => rig.spec.private && isLive(rig.state) && isBeside(rig) && isOwn(rig));
  }

  /** The host that has the starting point or the imported disk that this rig would start from. */
  async holderOfMachine(caller: Principal, request: Request): Promise<string | undefined> {
    const { workspace } = caller;
    const surface = this.parts.core.surfaces.get(request.surface);
    if (!surface || surface.definition.devices) return undefined;
    const engine = engineFor(surface.definition, request);
    const { kept } = await this.parts.workspaces.get(workspace);
    const start = kept.find((each) => this.startsFrom(caller, each, { surface: request.surface, engine }, request));
    if (start) return start.heritage.spec.host.id;
    const images = await imagesOf(this.parts.workspaces, workspace);
    return images.find(({ used_for }) => used_for.includes(engine ?? request.surface))?.host_id;
  }

  private startsFrom(
    caller: Principal,
    kept: KeptCheckpoint,
    asked: { surface: string; engine: string | null },
    request: Request,
  ): boolean {
    const isChosen = request.from_checkpoint
      ? kept.checkpoint_id === request.from_checkpoint && isOwnStart(caller, kept, request)
      : kept.starting_point;
    const isOn = isChosen && Date.parse(kept.expires_at) > this.parts.core.clock.now();
    return isOn && isOfKind(kept, asked) && fitsStartingPoint(kept, request);
  }

  private async imageFor(
    caller: Principal,
    request: Request,
    {
      surface,
      engine,
      backend,
      joins,
    }: { surface: ConfiguredSurface; engine: string | null; backend: Backend; joins: boolean },
  ): Promise<Pick<OpenOrder['spec'], 'image'>> {
    if (request.device || request.own_instance)
      throw invalid(`device: a ${request.surface} rig is not a phone. Leave this field out.`);
    const kind = { kind: engine ?? request.surface, recipe: imageOf(surface, engine), backend };
    const image = imageToOpen(await imagesOf(this.parts.workspaces, caller.workspace), kind, request.image);
    if (!joins) requireAvailable(await backend.check());
    return { image };
  }

  /**
   * The rig's own rules and host ports. Inherited rules are not copied, so that removing them takes effect in this rig
   * too.
   */
  private async reachFor(
    caller: Principal,
    request: Request,
    bare: ReachingRig,
  ): Promise<{ allow: string[]; host_ports: number[] }> {
    const allow = request.allow ?? [];
    const host_ports = request.host_ports ?? [];
    if (may(caller, 'grant_host')) return { allow, host_ports };
    if (host_ports.some((port) => !caller.host_ports.includes(port))) {
      throw forbidden('host_ports: only the owner grants a port of the host.');
    }
    if (caller.kind === 'person') return { allow, host_ports: [] };
    const [beyond] = await this.parts.egress.beyond(bare, allow);
    if (beyond)
      throw forbidden(`allow: an agent cannot give itself ${beyond}. Open the rig without it, and use rig_ask.`);
    return { allow: [], host_ports: [] };
  }
}
