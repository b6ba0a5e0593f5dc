import type { Enclosure } from '../protocol/rig.js';

/** `warning` says what works less well than it could, and the fix. */
export type Availability =
  { available: true; detail: string; warning?: string } | { available: false; detail: string; fix: string };

/** One machine's place on the host. The folder is removed with it. */
export interface MachinePlace {
  id: string;
  folder: string;
}

export interface MachinePlan extends MachinePlace {
  memoryBytes: number;
  cpus: number;
  /** With the enclosure `none`: the command that runs the guest agent on this host. */
  agent: string[];
  /** With any other: raw disks, which the machine may only read, and the kernel that boots them. */
  files: Record<'root' | 'tools' | 'agent' | 'kernel' | 'initrd', string> | undefined;
}

/**
 * Runs machines. The server keeps each one's process, ends it with its rig, and finds it again after a restart. All else
 * goes over the link, so every action works on it.
 */
export interface PluginBackend {
  name: string;
  enclosure: Enclosure;
  check(): Availability | Promise<Availability>;
  /** Gives the machine's command, which inherits the link as a listening Unix socket on descriptor 3. */
  command(plan: MachinePlan): string[] | Promise<string[]>;
  /** Default: its processes are stopped and continued. A thaw must do nothing to a machine that runs. */
  freeze?(machine: MachinePlace): Promise<void>;
  thaw?(machine: MachinePlace): Promise<void>;
  /** Removes what it has outside its folder and processes. It must be safe to repeat. */
  release?(machine: MachinePlace): Promise<void>;
}
