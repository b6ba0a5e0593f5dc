import type { Availability, MachineSpec, ReportStage, Saved } from '../../actors/host/machine.js';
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

export interface SaveRequest {
  /** It is empty. */
  folder: string;
  roomBytes: number;
  /** To be run once all else is ready, just before the machine is stopped. */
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
    /** It may leave the machine frozen, whether or not it succeeds. */
    save(keeper: Keeper, request: SaveRequest): Task<Saved>;
    prepare(folder: string): Promise<Prepared>;
    /** A machine that boots from the snapshot's disk, and needs none of `memoryFiles`. */
    prepareFromDisk(folder: string): Promise<Prepared>;
    readonly memoryFiles: readonly string[];
    /** Whether a machine that ended with this output could not load its saved memory. */
    refusedMemory(consoleTail: string): boolean;
  };
  /** For a driver whose machines may wait for a rig: warms one up for a rig's first requests. */
  warmSpare?(guest: Guest, signal: AbortSignal): Promise<void>;
}
