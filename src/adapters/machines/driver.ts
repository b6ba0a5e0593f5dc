import type { Availability, MachineSpec, ReportStage, Saved, SaveOrder } from '../../actors/host/machine.js';
import type { Guest } from '../../plugin/guest.js';
import type { Link } from '../../protocol/link.js';
import type { Enclosure } from '../../protocol/rig.js';
import type { HostProcess } from '../host/process-table.js';
import type { Keeper } from './keeper.js';
import type { MachineRecord } from './machine-record.js';
import type { Task } from './task.js';

/** A machine whose image and template are built, ready to be launched. */
export interface Prepared {
  accelerator: string | null;
  image: string | null;
  /** What the first user of such a machine should know. */
  notes?: string[];
  /** For a machine that boots from its kernel: how long that may take. */
  coldBootMs?: number;
  /** For a machine whose commands do not start with the image's variables and folder. */
  surroundings?(keeper: Keeper): Pick<MachineRecord, 'env' | 'workdir'>;
  /** Ends once the guest runs, though its agent may not answer yet. */
  launch: (keeper: Keeper, deadline: number) => Task;
  /** Asked after a launch has failed: whether what it started from is damaged. The next `prepare` builds that anew. */
  isDamaged?(): Promise<boolean>;
  /** Does what a template would have done, once the agent answers. */
  warm?(link: Link, signal: AbortSignal): Promise<void>;
}

export interface SaveRequest extends Pick<SaveOrder, 'roomBytes' | 'staysFrozen' | 'usedAtOnce'> {
  /** It has only the machine's record. */
  folder: string;
  /** Runs work that may stop the machine, and then lets the machine run again. See `SaveOrder.pausing`. */
  pause<Result>(work: Task<Result>, isLast: boolean): Task<Result>;
  /** To be run in the last pause, just before the machine is stopped. */
  beforeStop: Task;
}

/** What differs between the backends whose machines are processes under a keeper. */
export interface Driver {
  readonly name: string;
  readonly enclosure: Enclosure;
  check(): Promise<Availability>;
  prepare(spec: Omit<MachineSpec, 'deadline'>, report: ReportStage): Promise<Prepared>;
  freeze(keeper: Keeper): Promise<void>;
  /** Does nothing to a machine that runs. */
  thaw(keeper: Keeper): Promise<void>;
  /** Whether it has stopped at a write that the host's disk had no room for. A thaw tries that write again. */
  isStalled?(keeper: Keeper): Promise<boolean>;
  /** Where its disk is, if that may be outside its keeper's folder. */
  diskFolderOf?(keeper: Keeper): string;
  /** A machine's processes that its keeper did not start. */
  processesApart?(keeper: Keeper, table: readonly HostProcess[]): HostProcess[];
  /** Ends and removes what a machine has outside its keeper. Safe to repeat. */
  release?(keeper: Keeper): Promise<void>;
  /** For a driver whose machines can be saved to a folder. */
  readonly snapshots?: {
    /** The snapshot gets its checksums last. */
    save(keeper: Keeper, request: SaveRequest): Task<Saved>;
    /** Makes the machine's disk, and all that is needed to boot that, outlast a power cut and the loss of the cache. */
    makeDurable(keeper: Keeper): Promise<void>;
    /** Like `save`, for the disk alone of a machine that has ended. */
    salvage(keeper: Keeper, folder: string): Promise<void>;
    prepare(folder: string): Promise<Prepared>;
    /** A machine that boots from the snapshot's disk, with today's guest agent. It needs none of the memory's files. */
    prepareFromDisk(folder: string): Promise<Prepared>;
    /** Why the snapshot's memory is not worth trying on this host, to follow the words "its memory". */
    obstacleToMemory(folder: string): Promise<string | undefined>;
    hasCurrentAgent(folder: string): Promise<boolean>;
    isMemoryFile(name: string): boolean;
    /** Whether a machine that ended with this output could not load its saved memory. */
    refusedMemory(consoleTail: string): boolean;
  };
  /** For a driver whose machines may wait for a rig: warms one up for a rig's first requests. */
  warmSpare?(guest: Guest, signal: AbortSignal): Promise<void>;
}
