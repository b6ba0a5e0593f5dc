import type { BlobStore, EventStore } from '../../events/store/store.js';
import type { ConfiguredSurface } from '../../plugin/surface.js';
import { RigyardError } from '../../protocol/errors.js';
import { DEFAULT_SLOT } from '../../protocol/rig.js';
import { closeAbandoned } from './close-abandoned.js';
import type { Claims, Lease } from '../cluster/claims.js';
import type { ImageStore } from '../images/image-store.js';
import { LiveRig, type RigServices } from './live-rig.js';
import { Mailbox } from './mailbox.js';
import type { HostLease } from '../cluster/host-lease.js';
import type { Networks } from '../egress/network.js';
import { orOrphaned } from './orphans.js';
import type { Backend, Clock, DeviceBackend, Log, SnapshotStore, Vault } from '../host/machine.js';
import type { RescueFiles } from '../rescues/rescue.js';
import { isLive, type Rig } from './rig.js';

export interface Core {
  store: EventStore;
  blobs: BlobStore;
  snapshots: SnapshotStore;
  rescueFiles: RescueFiles;
  claims: Claims;
  lease: HostLease;
  vault: Vault;
  networks: Networks;
  imageStore: ImageStore;
  clock: Clock;
  log: Log;
  privateFolders: readonly string[];
  backends: ReadonlyMap<string, Backend>;
  devices: ReadonlyMap<string, DeviceBackend>;
  surfaces: ReadonlyMap<string, ConfiguredSurface>;
}

export function allBackends({ backends, devices }: Core): Map<string, Backend | DeviceBackend> {
  return new Map<string, Backend | DeviceBackend>([...backends, ...devices]);
}

/** Looks up a backend or a surface, and names the choices if there is none. */
export function choose<T>(choices: ReadonlyMap<string, T>, field: string, name: string): T {
  const found = choices.get(name);
  if (found) return found;
  throw new RigyardError('invalid', `${field}: there is no "${name}". Choose from ${[...choices.keys()].join(', ')}.`);
}

/** Maps the ids of this server's rigs to their mailboxes. */
export class Supervisor {
  private readonly rigs = new Map<string, LiveRig>();
  /** The rigs that are being claimed, and have no mailbox yet. */
  private readonly expected = new Set<string>();
  private readonly closingAbandoned = new Map<string, Promise<void>>();
  private readonly core: Core;
  private readonly shared: Pick<RigServices, 'openNetwork' | 'archive' | 'imageFor' | 'pool' | 'rescue'> & {
    /** Lets go of what a rig that is over had held. It never rejects. */
    tidy(): Promise<unknown>;
    /** Whether the ports and files of `lender` are open to `rig`. */
    lends(lender: Rig, rig: Rig): boolean;
  };

  constructor(core: Core, shared: Supervisor['shared']) {
    this.core = core;
    this.shared = shared;
  }

  get(id: string): LiveRig | undefined {
    return this.rigs.get(id);
  }

  all(): LiveRig[] {
    return [...this.rigs.values()];
  }

  /** Until the function that it gives is called, a claim on that rig is not taken for one that was left behind. */
  expect(id: string): () => void {
    this.expected.add(id);
    return () => void this.expected.delete(id);
  }

  knows(id: string): boolean {
    return this.rigs.has(id) || this.expected.has(id);
  }

  closeAbandoned(id: string): Promise<void> {
    const closing =
      this.closingAbandoned.get(id) ?? closeAbandoned(id, this.core).finally(() => this.closingAbandoned.delete(id));
    this.closingAbandoned.set(id, closing);
    return closing;
  }

  /** Brings the rigs in line with the leases that a beat has found this host to hold. Without any, the beat failed. */
  async review(leases: readonly Lease[] | undefined): Promise<void> {
    const epochs = new Map(leases?.map(({ rig, epoch }) => [rig, epoch]));
    for (const { rig, mailbox } of this.all()) if (epochs.get(rig.id) !== mailbox.epoch) mailbox.doubt();
    if (!leases) return;
    const strays = leases.filter(({ rig, lostBy }) => lostBy !== null || !this.knows(rig));
    await Promise.all([
      ...strays.map(({ rig }) => this.closeAbandoned(rig)),
      ...this.all().map(({ mailbox }) => mailbox.settle()),
    ]);
  }

  spawn(rig: Rig, epoch: number): LiveRig {
    const { claims, clock, log, privateFolders, surfaces } = this.core;
    const live = new LiveRig(new Mailbox(rig, epoch, this.core), {
      ...orOrphaned(rig, {
        backend: allBackends(this.core).get(rig.spec.backend),
        surface: surfaces.get(rig.spec.surface),
      }),
      clock,
      log,
      privateFolders,
      ...this.shared,
      neighbour: () => this.neighbourOf(rig),
      retire: async () => {
        await claims.release(rig.id);
        this.rigs.delete(rig.id);
        await this.shared.tidy();
      },
    });
    this.rigs.set(rig.id, live);
    return live;
  }

  /**
   * Picks up where the last server of this home stopped. `read` gives the rigs that the log has as not yet over, and
   * `resumedIn` those of a rig's actions that will be carried on. The others are recorded as interrupted.
   */
  async recover(
    read: () => Promise<readonly Rig[]>,
    clockSetMs: number,
    resumedIn: (live: LiveRig) => string[],
  ): Promise<void> {
    const leases = await this.core.claims.takeOver();
    const epochs = new Map(leases.filter(({ lostBy }) => lostBy === null).map(({ rig, epoch }) => [rig, epoch]));
    const unfinished = (await read()).filter(({ id }) => epochs.has(id));
    for (const { rig } of leases) if (!unfinished.some(({ id }) => id === rig)) await this.closeAbandoned(rig);

    // Before any boot starts, since a booting rig's machine is not in the log yet.
    const owned = new Set(unfinished.map((rig) => rig.machine?.machine_id));
    await this.sweep(owned);

    const lives = unfinished.map((rig) => this.spawn(rig, epochs.get(rig.id) ?? 0));
    for (const { mailbox } of lives) mailbox.clockJumps.addEarlier(clockSetMs);
    await Promise.all(
      lives
        .filter(({ rig }) => isLive(rig.state))
        .map((live) => live.mailbox.send({ type: 'Recover', resumed: resumedIn(live) })),
    );
  }

  /** Stores what is only in memory, and leaves the machines to the next server. */
  async handOver(): Promise<void> {
    await Promise.all(
      this.all().flatMap(({ recorder, mailbox, holderSeenAt }) => [
        recorder.store({ isLast: true }),
        mailbox.send({ type: 'RenewControl', holderSeenAt }),
        mailbox.storeSums(),
      ]),
    );
    for (const live of this.all()) live.leave();
  }

  /** In an outage the machines end all the same, and whoever next reaches the store records that. */
  async closeAll(): Promise<void> {
    const { lease, log } = this.core;
    let unlisten = (): void => {};
    const outage = new Promise<void>((resolve) => (unlisten = lease.onBeat((beat) => beat ?? resolve())));
    const closing = this.all().map((live) =>
      live.mailbox.send({ type: 'ShutDown' }).then(
        () => live.gone,
        (err: unknown) => log.error({ err, rig: live.rig.id }, 'The end of a rig was not recorded'),
      ),
    );
    await Promise.race([Promise.all(closing), outage]).finally(unlisten);
    await Promise.all(this.all().map((live) => live.saveBeforeLoss()));
    // A template that is being built has a machine too.
    await this.sweep(new Set());
  }

  /** The one in the same slot, or in that of its first ancestor, or else the usual one. A rig that is not enclosed lends nothing. */
  private neighbourOf(borrower: Rig): LiveRig | undefined {
    const { workspace, conversation, spec } = borrower;
    const surface = this.core.surfaces.get(spec.surface)?.definition.neighbour;
    if (surface === undefined || conversation === null) return undefined;
    const near = this.all().filter(
      ({ rig, network }) =>
        network &&
        isLive(rig.state) &&
        rig.spec.surface === surface &&
        rig.workspace === workspace &&
        rig.conversation === conversation &&
        this.shared.lends(rig, borrower),
    );
    const slots = [spec.slot, spec.origin?.family?.slot, DEFAULT_SLOT];
    return slots.flatMap((slot) => near.filter(({ rig }) => rig.spec.slot === slot))[0];
  }

  private async sweep(except: ReadonlySet<string | undefined>): Promise<void> {
    for (const backend of allBackends(this.core).values()) {
      const strays = (await backend.list()).filter((id) => !except.has(id));
      await Promise.all(strays.map((id) => backend.destroy(id)));
    }
  }
}
