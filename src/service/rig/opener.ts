import type { z } from 'zod';
import type { Admission, OpenOrder } from '../../actors/capacity/admission.js';
import { isOfKind, type KeptCheckpoint } from '../../actors/snapshots/heritage.js';
import type { Backend, DeviceBackend } from '../../actors/host/machine.js';
import type { Reacher } from '../../actors/egress/reach.js';
import { isOutsider } from '../../actors/access/rig-audience.js';
import { isLive, type Rig } from '../../actors/rig/rig.js';
import type { Snapshots } from '../../actors/snapshots/snapshots.js';
import { type Core, choose } from '../../actors/rig/supervisor.js';
import type { Workspaces } from '../../actors/workspace/workspaces.js';
import { type ConfiguredSurface, imageOf, type Surface } from '../../plugin/surface.js';
import { rigInfoOf } from '../../projections/rig-info.js';
import { requireAvailable, RigyardError } from '../../protocol/errors.js';
import { authorOf, personOf, type Principal } from '../../protocol/principal.js';
import type { openRequest } from '../../protocol/requests.js';
import { DEFAULT_SLOT, type RigStatus } from '../../protocol/rig.js';
import { may, requireRight } from '../../protocol/rights.js';
import type { Egress } from '../egress/egress.js';
import { fitsStartingPoint, startingSpec } from '../snapshots/descent.js';
import { imagesOf, imageToOpen } from '../images/choice.js';
import { deviceFor, requireSameDevice } from './phone-choice.js';
import { NOT_REACHED, type RigAccess } from '../access/rig-access.js';
import { requireAllowed, type RigPolicy } from './rig-policy.js';
import { grantedWorktree } from '../access/worktree-grant.js';

interface Sources {
  core: Core;
  admission: Admission;
  egress: Egress;
  workspaces: Workspaces;
  snapshots: Snapshots;
  policy: RigPolicy;
  access: RigAccess;
  rigs: () => Rig[];
}

type Request = z.output<typeof openRequest>;

const forbidden = (detail: string): RigyardError => new RigyardError('forbidden', detail);
const invalid = (detail: string): RigyardError => new RigyardError('invalid', detail);

/** Throws unless the caller may open a rig there. */
export function requireOwnConversation(caller: Principal, conversation: string | null): void {
  requireRight(caller, 'change_rigs');
  if (caller.conversation !== null && conversation !== caller.conversation)
    throw forbidden(`conversation: this token is for "${caller.conversation}" only.`);
}

/** A snapshot stays on the host that made it. */
export function isHere({ lease }: Core, { heritage }: KeptCheckpoint): boolean {
  return heritage.spec.host.id === lease.id;
}

function engineFor({ name, engines }: Surface, { engine }: Request): string | null {
  if (!engine) return engines?.[0] ?? null;
  if (!engines) throw invalid(`engine: this ${name} rig has none.`);
  return choose(new Map(engines.map((each) => [each, each])), 'engine', engine);
}

/** The repositories for which the gate will add a credential. An agent has only those that it was given. */
async function ownRepositories(
  caller: Principal,
  request: Request,
  surface: Surface,
  worktree: string | null,
): Promise<string[]> {
  if (!surface.repositoriesOf) return [];
  const given = [...caller.repositories, ...((worktree && (await surface.repositoriesOf(worktree))) || [])];
  const named = [...(request.repositories ?? []), ...(request.repository ? [request.repository] : [])];
  if (caller.kind === 'agent' && request.repositories?.some((url) => !given.includes(url))) {
    throw forbidden('repositories: an agent has only those of its token and of its worktree.');
  }
  return [...new Set(caller.kind === 'agent' ? given : [...given, ...named])];
}

/** A folder's secrets are its owner's to give: the server's owner, or the person who uploads it. An agent has its token's. */
function includedBy(
  caller: Principal,
  { include, local_worktree }: Request,
  worktree: string | null,
): string[] | undefined {
  const isGranted =
    worktree === null
      ? Boolean(local_worktree) && local_worktree === caller.local_worktree
      : worktree === caller.worktree;
  const granted = isGranted ? caller.include : undefined;
  if (!include?.length) return granted;
  if (worktree === null && !local_worktree) throw invalid('include: it needs a worktree.');
  if (caller.kind === 'person' && (worktree === null || caller.role === 'owner')) return include;
  if (include.every((path) => granted?.includes(path))) return include;
  throw forbidden("include: only the person whose folder it is can give a rig that folder's secret or ignored files.");
}

/** Turns a caller's request into a rig, within what that caller may have. */
export class Opener {
  private readonly core: Core;
  private readonly admission: Admission;
  private readonly egress: Egress;
  private readonly workspaces: Workspaces;
  private readonly snapshots: Snapshots;
  private readonly policy: RigPolicy;
  private readonly access: RigAccess;
  private readonly rigs: () => Rig[];

  constructor({ core, admission, egress, workspaces, snapshots, policy, access, rigs }: Sources) {
    this.access = access;
    this.rigs = rigs;
    this.snapshots = snapshots;
    this.workspaces = workspaces;
    this.core = core;
    this.admission = admission;
    this.egress = egress;
    this.policy = policy;
  }

  /** On this host. `among` are the others that could have it. */
  async open(caller: Principal, request: Request, among: readonly string[] = []): Promise<RigStatus> {
    const conversation = request.conversation ?? caller.conversation;
    requireOwnConversation(caller, conversation);

    const surface = choose(this.core.surfaces, 'surface', request.surface);
    const engine = engineFor(surface.definition, request);
    const backend = this.backendFor(request, surface.definition);
    const slot = request.slot ?? DEFAULT_SLOT;
    const worktree = await this.worktreeFor(caller, request, surface.definition);
    const { workspace } = caller;
    const by = authorOf(caller);
    const opened_by_outsider = isOutsider(caller, conversation) || undefined;
    const isPrivate = (request.private ?? this.isBesidePrivate(caller, conversation, surface.definition)) || undefined;
    const bareSpec = { host_ports: [], repositories: [], opened_by_outsider, private: isPrivate };
    const bare = { workspace, conversation, openedBy: by, allow: [], spec: bareSpec };
    const reach = await this.reachFor(caller, request, bare);
    const joins = this.admission.isTaken({ workspace, conversation, spec: { surface: request.surface, engine, slot } });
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
      idle_ms: Math.min(surface.idleMs, request.idle ?? surface.idleMs),
      worktree,
      local_worktree: request.local_worktree ?? null,
      include: includedBy(caller, request, worktree),
      repository: request.repository ? { url: request.repository, ref: request.ref ?? null } : null,
      repositories: await ownRepositories(caller, request, surface.definition, worktree),
      ...reach,
      forward_ports: this.policy.forwardPorts && request.forward_ports !== false,
      recorded: this.policy.recording.enabled,
      private: isPrivate,
      opened_by_outsider,
      discards_work: request.discard || undefined,
    };
    const { quotas, kept } = await this.workspaces.get(workspace);
    const isUsable = (each: KeptCheckpoint): boolean =>
      isHere(this.core, each) && this.policy.allowedBackends.includes(each.heritage.spec.backend);
    const start = kept.find((each) => this.startsFrom(each, asked, request) && isUsable(each));
    await using _held = start && this.snapshots.hold(start.snapshot);
    const spec = start ? startingSpec(asked, start) : asked;
    const live = await this.admission.open({
      workspace,
      conversation,
      by,
      lifetimeMs: surface.lifetimeMs,
      quotas,
      spec,
      among,
    });
    this.requireJoinable(caller, live.rig, request);
    requireSameDevice(live.rig, request);
    return rigInfoOf(live.rig);
  }

  /** An open gives the rig that is in its slot, whoever opened that. */
  private requireJoinable(caller: Principal, rig: Rig, request: Request): void {
    const instead = 'Name another slot or conversation.';
    if (rig.spec.private && !this.access.sees(caller, rig))
      throw new RigyardError('not_found', `slot: no rig in it is open to you. ${instead}`);
    if (!this.access.reaches(caller, rig)) throw forbidden(`slot: another's rig is in it. ${NOT_REACHED} ${instead}`);
    if (request.private && !(rig.spec.private && personOf(rig.openedBy) === personOf(authorOf(caller))))
      throw invalid(`private: ${rig.id} is open in this slot, and others can reach it. ${instead}`);
  }

  /** A browser shows what its terminal rig serves, so beside a private one it is private too. */
  private isBesidePrivate(caller: Principal, conversation: string | null, { neighbour }: Surface): boolean {
    const isOwn = (rig: Rig): boolean =>
      rig.workspace === caller.workspace && personOf(rig.openedBy) === personOf(authorOf(caller));
    const isBeside = (rig: Rig): boolean =>
      conversation !== null && rig.conversation === conversation && rig.spec.surface === neighbour;
    return this.rigs().some((rig) => rig.spec.private && isLive(rig.state) && isBeside(rig) && isOwn(rig));
  }

  /** The host that has the starting point or the imported disk that this rig would start from. */
  async holderOfMachine({ workspace }: Principal, request: Request): Promise<string | undefined> {
    const surface = this.core.surfaces.get(request.surface);
    if (!surface || surface.definition.devices) return undefined;
    const engine = engineFor(surface.definition, request);
    const { kept } = await this.workspaces.get(workspace);
    const start = kept.find((each) => this.startsFrom(each, { surface: request.surface, engine }, request));
    if (start) return start.heritage.spec.host.id;
    const images = await imagesOf(this.workspaces, workspace);
    return images.find(({ used_for }) => used_for.includes(engine ?? request.surface))?.host_id;
  }

  private startsFrom(
    kept: KeptCheckpoint,
    asked: { surface: string; engine: string | null },
    request: Request,
  ): boolean {
    const isOn = kept.starting_point && Date.parse(kept.expires_at) > this.core.clock.now();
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
    if (request.device || request.own_instance) throw invalid(`device: a ${request.surface} rig is no phone.`);
    const kind = { kind: engine ?? request.surface, recipe: imageOf(surface, engine), backend };
    const image = imageToOpen(await imagesOf(this.workspaces, caller.workspace), kind, request.image);
    if (!joins) requireAvailable(await backend.check());
    return { image };
  }

  private backendFor(request: Request, surface: Surface): Backend | DeviceBackend {
    const own = this.core.devices.get(surface.name);
    const backend = own ?? choose(this.core.backends, 'backend', request.backend ?? this.policy.defaultBackend);
    if (own && (request.backend ?? own.name) !== own.name) throw invalid('backend: a phone has its own. Leave it out.');
    requireAllowed(this.policy, backend.name);
    if (!own && backend.enclosure === 'none' && !surface.repositoriesOf) {
      throw invalid(
        `backend: a ${surface.name} rig needs its image, and a ${backend.name} rig has none. Use qemu or jail.`,
      );
    }
    if (backend.enclosure === 'none' && (request.allow?.length || request.host_ports?.length)) {
      throw invalid(
        `allow: a ${own ? 'phone' : `${backend.name} rig`} has the host's own network, which no rule limits.`,
      );
    }
    return backend;
  }

  private async worktreeFor(caller: Principal, request: Request, surface: Surface): Promise<string | null> {
    const sources = [request.worktree, request.local_worktree, request.repository].filter(Boolean);
    // A phone gets no copy, but installs apps from there.
    if (surface.devices && (request.local_worktree || request.repository)) {
      throw invalid("worktree: a phone takes only a folder of the server's. Give the project to a terminal rig.");
    }
    if (!surface.repositoriesOf && !surface.devices) {
      if (sources.length > 0) throw invalid(`worktree: a ${surface.name} rig holds no project. A terminal rig does.`);
      return null;
    }
    if (sources.length > 1) throw invalid('worktree: a rig starts from one folder or one repository, not from two.');
    if (request.ref && !request.repository) throw invalid('ref: it needs a repository.');
    const folder = request.worktree ?? (sources.length === 0 ? caller.worktree : null);
    return folder === null ? null : grantedWorktree(caller, folder, this.policy.worktreeRoots);
  }

  /** What the rig gets as its own. What a caller merely inherits is not copied, so that taking it away takes it away. */
  private async reachFor(
    caller: Principal,
    request: Request,
    bare: Reacher,
  ): Promise<{ allow: string[]; host_ports: number[] }> {
    const allow = request.allow ?? [];
    const host_ports = request.host_ports ?? [];
    if (may(caller, 'grant_host')) return { allow, host_ports };
    if (host_ports.some((port) => !caller.host_ports.includes(port))) {
      throw forbidden('host_ports: only the owner grants a port of the host.');
    }
    if (caller.kind === 'person') return { allow, host_ports: [] };
    const [beyond] = await this.egress.beyond(bare, allow);
    if (beyond)
      throw forbidden(`allow: an agent cannot give itself ${beyond}. Open the rig without it, and use rig_ask.`);
    return { allow: [], host_ports: [] };
  }
}
