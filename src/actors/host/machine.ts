import type { Availability } from '../../plugin/backend.js';
import type { Device, DeviceChoice, DeviceStatus } from '../../plugin/device.js';
import type { Guest } from '../../plugin/guest.js';
import type { ImageRecipe } from '../../plugin/surface.js';
import type { ActivitySign } from '../../protocol/activity.js';
import type { Offer, ServerInfo } from '../../protocol/admin.js';
import type { Link, LinkStream } from '../../protocol/link.js';
import type { Enclosure } from '../../protocol/rig.js';

/** A recipe, with the disk that stands in for its packages if the image is a custom one. */
export interface BootImage extends ImageRecipe {
  root?: { id: string; folder: string; boots?: true };
  /** Notes for the rig's user. */
  notes?: string[];
}

export interface MachineSpec {
  image: BootImage;
  memoryBytes: number;
  cpus: number;
  /** When the machine ends by itself, should no server be left to end it. */
  deadline: number;
}

export type ReportStage = (stage: string) => void;

/** One running guest. */
export interface Machine {
  readonly id: string;
  readonly accelerator: string | null;
  readonly image: string | null;
  /** A machine has either a link or a device. */
  readonly link?: Link;
  readonly device?: Device;
  /** Set if its files were kept, but not what ran in it: it booted from a snapshot's disk, or its agent has started again. */
  readonly lostPrograms?: boolean;
  /** Set if it comes from a snapshot: the names of the programs that were running in that. The guest chose them. */
  readonly copiedPrograms?: string[];
  /** What its first user should know of it. */
  readonly notes?: string[];
  /** How long its agent may take to answer: longer under emulation, and on a slow host. */
  readonly replyTimeoutMs: number;
  /** Resolves, with a sentence on why, when the machine can no longer be reached. */
  readonly lost: Promise<string>;
  /** Once it is `lost`: gives the same machine, running, on a new link. It rejects if that has ended, or keeps breaking its link. */
  reconnect?(signal: AbortSignal): Promise<Machine>;
  /** Names who takes the streams that the guest opens. Any that came before are handed over at once. */
  onStream(accept: (service: string, stream: LinkStream) => void): void;
  /**
   * Aborts once the machine is paused because the host's disk is full. When the machine runs again, there is a new
   * signal.
   */
  stall?(): AbortSignal;
  /** The work that its programs have done since the last call. The signal ends the wait for the guest's answer. */
  probeWork?(signal: AbortSignal): Promise<ActivitySign | null>;
  /** Moves the time at which it ends by itself. */
  extend?(deadline: number): Promise<void>;
  freeze(): Promise<void>;
  thaw(): Promise<void>;
  /** Has the guest write what it has cached to its disk. It never rejects, and waits only a short while. */
  flushDisk?(signal: AbortSignal): Promise<void>;
  /** From now on its disk survives a power cut and the loss of the cache, so that it can be salvaged. Safe to repeat. */
  makeDurable?(): Promise<void>;
  /** Ends the link, and leaves the machine to run. */
  disconnect?(): void;
  /** Saves it, with checksums, and with a disk that can boot alone. One save runs at a time. */
  save?(order: SaveOrder): Promise<Saved>;
}

export interface SaveOrder {
  snapshot: string;
  /** The save fails with `NoRoom` as soon as it is clear that it would add more than this to the disk. */
  roomBytes: number;
  /** An abort lets the guest run again at once. */
  signal: AbortSignal;
  /**
   * Runs a part of the save that stops the guest, or wakes a frozen one. The guest runs after each such part, and may be
   * used or frozen between them. The snapshot is of the guest as it was during the last one, for which `isLast` is true.
   */
  pausing<T>(this: void, work: () => Promise<T>, isLast: boolean): Promise<T>;
  /** After a save that succeeds, the guest stays stopped until it is thawed. */
  staysFrozen?: boolean;
  /** The snapshot is for forks that start now. It is saved as fast as can be, and checked only lightly when it is restored. */
  usedAtOnce?: boolean;
}

export interface Saved {
  method: 'dirty_pages' | 'migration';
  /** The longest time for which the guest was stopped. */
  pausedMs: number;
}

/** The disk budget, or else the host's disk, has no room for a snapshot. */
export class NoRoom extends Error {
  static readonly HOST_FULL = "the host's disk is full";
  readonly isHostFull = this.message === NoRoom.HOST_FULL;
}

/** Guests that were saved to files, by id. Nothing changes one. */
export interface SnapshotStore {
  /** The ids of all snapshots, complete or not. */
  list(): Promise<string[]>;
  /** The size of those snapshots, or of all. Files that several share count once. */
  bytes(ids?: readonly string[]): Promise<number>;
  /** Makes it outlast a power cut, and the loss of the cache. */
  flush(id: string): Promise<void>;
  /** Safe to repeat. */
  remove(id: string): Promise<void>;
}

/** A machine that waits, frozen, for its first rig. */
export interface Spare {
  readonly lost: Promise<string>;
  /** Returns it, running, with a later deadline. Rejects if it has ended, or if a new machine would have another image. */
  take(deadline: number): Promise<Machine>;
  discard(): Promise<unknown>;
}

export interface Restoring {
  snapshot: string;
  deadline: number;
  /** The machine whose host name and machine id the new one takes over. Without this, it gets its own. */
  successorOf?: string;
  /**
   * The machine is the saved one, going on: it keeps the snapshot's host name and machine id. To start sooner, a large
   * file is checked only if it seems to have been touched.
   */
  wakes?: boolean;
}

/** A machine that did not start. */
export class BootFailure extends Error {
  constructor(
    reason: string,
    readonly consoleTail: string,
  ) {
    super(reason);
  }
}

export type { Availability };

export interface Usage {
  /** Processor time since the machine started. */
  cpuMs: number;
  memoryBytes: number;
}

/** What the host can boot, and what is amiss there. */
export interface HostReport {
  offers(): Promise<Offer[]>;
  /** `emulates` says that a live rig is emulated, whatever the host seemed to offer. */
  describe(emulates: boolean): Promise<ServerInfo>;
}

/** What any backend does with the machines that it has. */
interface Machines {
  readonly name: string;
  readonly enclosure: Enclosure;
  /** Reconnects to a machine that an earlier server started. It is running, not frozen, when this resolves. */
  adopt(id: string, signal: AbortSignal): Promise<Machine>;
  /** The machines of this home that have left anything on the host, running or not. */
  list(): Promise<string[]>;
  /** What each of these machines takes of the host. One that has ended is left out. */
  usage(ids: readonly string[]): Promise<Map<string, Usage>>;
  /** Ends a machine, removes all that it had, and gives the tail of its console. Safe to repeat. */
  destroy(id: string): Promise<string>;
}

/** Boots images. */
export interface Backend extends Machines {
  check(): Promise<Availability>;
  /** Builds whatever a start would otherwise have to wait for. */
  prepare(spec: Omit<MachineSpec, 'deadline'>, report: ReportStage): Promise<void>;
  /** Leaves nothing behind if it fails or is aborted. */
  start(spec: MachineSpec, report: ReportStage, signal: AbortSignal): Promise<Machine>;
  /** Like `start`, from a snapshot. Only a backend that can save its machines has this. */
  restore?(restoring: Restoring, signal: AbortSignal): Promise<Machine>;
  /**
   * Ends a machine, running or not, and makes its disk a durable snapshot that has no memory. That takes no more room on
   * the host's disk. The machine's files stay until it is destroyed, so this can be repeated after a crash.
   */
  salvage?(id: string, snapshot: string): Promise<void>;
  /**
   * Like `start`, for a spare machine, which is frozen once `ready` resolves. A backend has this if spares are cheap.
   */
  spare?(spec: MachineSpec, ready: (guest: Guest) => Promise<void>, signal: AbortSignal): Promise<Spare>;
}

/** The backend of a surface that has devices of its own. It has that surface's name. */
export interface DeviceBackend extends Machines {
  check(choice?: DeviceChoice): Promise<DeviceStatus>;
  /** Leaves nothing behind if it fails or is aborted. */
  attach(choice: DeviceChoice, deadline: number, report: ReportStage, signal: AbortSignal): Promise<Machine>;
  installBridge?(sha256: string): Promise<void>;
}
