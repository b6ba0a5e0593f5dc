import { rigStream } from '../events/rig-events.js';
import { type BlobStore, type EventStore, eventsOf } from '../events/store.js';
import type { ConfiguredSurface } from '../plugin/surface.js';
import { RigyardError } from '../protocol/errors.js';
import { DEFAULT_SLOT, isOver } from '../protocol/rig.js';
import type { ImageShelf } from './image-shelf.js';
import { LiveRig, type RigServices } from './live-rig.js';
import { Mailbox } from './mailbox.js';
import type { Networks } from './network.js';
import { orOrphaned } from './orphans.js';
import type { Backend, Claims, Clock, DeviceBackend, Log, SnapshotStore, Vault } from './ports.js';
import { evolve, isLive, type Rig } from './rig.js';

export interface Core {
  store: EventStore;
  blobs: BlobStore;
  snapshots: SnapshotStore;
  claims: Claims;
  vault: Vault;
  networks: Networks;
  shelf: ImageShelf;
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

/** A rig as it stood at a version, or at its last. */
export async function replay(
  store: EventStore,
  id: string,
  version = Number.POSITIVE_INFINITY,
): Promise<Rig | undefined> {
  let rig: Rig | undefined;
  for await (const event of eventsOf(store, rigStream(id))) {
    if (event.version > version) break;
    rig = evolve(rig, event);
  }
  return rig;
}

/** Maps the ids of this server's rigs to their mailboxes. */
export class Supervisor {
  private readonly rigs = new Map<string, LiveRig>();
  private readonly core: Core;
  private readonly shared: Pick<RigServices, 'openNetwork' | 'archive' | 'imageFor' | 'pool'> & {
    /** Lets go of what a rig that is over had held. It never rejects. */
    tidy(): Promise<unknown>;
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

  spawn(rig: Rig, epoch: number): LiveRig {
    const { store, claims, clock, log, privateFolders, surfaces } = this.core;
    const live = new LiveRig(new Mailbox(rig, epoch, { store, clock, log }), {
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

  /** Picks up where the last server stopped, given the rigs that the log has as not yet over. */
  async recover(unfinished: readonly Rig[]): Promise<void> {
    const { claims } = this.core;
    const epochs = new Map((await claims.takeOver()).map(({ rig, epoch }) => [rig, epoch]));
    for (const id of epochs.keys()) {
      if (!unfinished.some((rig) => rig.id === id && !isOver(rig.state))) await claims.release(id);
    }

    // Before any boot starts, since a booting rig's machine is not in the log yet.
    const owned = new Set(unfinished.map((rig) => rig.machine?.machine_id));
    await this.sweep(owned);

    const lives = unfinished.map((rig) => this.spawn(rig, epochs.get(rig.id) ?? 0));
    await Promise.all(
      lives.filter(({ rig }) => isLive(rig.state)).map(({ mailbox }) => mailbox.send({ type: 'Recover' })),
    );
  }

  /** Stores what is only in memory, and leaves the machines to the next server. */
  async handOver(): Promise<void> {
    await Promise.all(this.all().flatMap(({ recorder, mailbox }) => [recorder.store(), mailbox.storeSums()]));
  }

  async closeAll(): Promise<void> {
    await Promise.all(this.all().map((live) => live.mailbox.send({ type: 'ShutDown' }).then(() => live.gone)));
    // A template that is being built has a machine too.
    await this.sweep(new Set());
  }

  /** The one in the same slot, or in that of its first ancestor, or else the usual one. A rig that is not enclosed lends nothing. */
  private neighbourOf({ workspace, conversation, spec }: Rig): LiveRig | undefined {
    const surface = this.core.surfaces.get(spec.surface)?.definition.neighbour;
    if (surface === undefined || conversation === null) return undefined;
    const near = this.all().filter(
      ({ rig, network }) =>
        network &&
        isLive(rig.state) &&
        rig.spec.surface === surface &&
        rig.workspace === workspace &&
        rig.conversation === conversation,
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
