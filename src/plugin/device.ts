import type { z } from 'zod';
import type { deviceChoice } from '../protocol/rig.js';

/** What an opener asked for. */
export type DeviceChoice = z.infer<typeof deviceChoice>;

export type DeviceStatus =
  /** `physical` says that the choice names real hardware, which needs the owner's leave; `own`, that it is made for the rig and ends with it. */
  | { available: true; detail: string; own: boolean; physical?: boolean }
  /** `gap` names what is missing, for programs. */
  | { available: false; detail: string; fix: string; gap?: string };

/** What a process apart from the server does for one device. Each command is an argv, and no shell reads it. */
export interface KeeperCommands {
  /** No other rig on this host gets a device of this name meanwhile. */
  claim: string;
  /** The device's own process, if the rig starts one. It is ended with the rig. */
  run?: string[];
  /** Run at the rig's deadline, should no server be left to release the device. */
  atDeadline: string[][];
  env: NodeJS.ProcessEnv;
}

/** What one device's rig has on the host. It outlasts the server. */
export interface DeviceSession {
  readonly id: string;
  /** It is removed with the rig. */
  readonly folder: string;
  /** False if another rig has the claim. */
  keep(keeping: KeeperCommands): Promise<boolean>;
  /** False once the deadline has passed, or the device's own process has ended. */
  isKept(): Promise<boolean>;
  /** Stores what a later server needs in order to adopt or release the device. */
  remember(facts: object): Promise<void>;
  recall<Schema extends z.ZodType>(schema: Schema): Promise<z.output<Schema> | undefined>;
}

/** A machine that a surface drives from the host. It has no image, link or gate, and is not enclosed. */
export interface Device extends Disposable {
  readonly name: string;
  /** False if parking only pauses its view. */
  readonly freezes: boolean;
  /** What its user should know. */
  readonly notes: string[];
  /** Resolves, with a sentence on why, when it has vanished. Disposing of it stops the watch. */
  readonly lost: Promise<string>;
  freeze(): Promise<void>;
  thaw(): Promise<void>;
}

export interface DeviceDriver {
  /** Throws `invalid` for a choice that makes no sense here. */
  check(choice?: DeviceChoice): Promise<DeviceStatus>;
  start(
    session: DeviceSession,
    choice: DeviceChoice,
    report: (stage: string) => void,
    signal: AbortSignal,
  ): Promise<Device>;
  /** Finds the device that an earlier server had. It runs when this resolves. */
  adopt(session: DeviceSession, signal: AbortSignal): Promise<Device>;
  /** Undoes whatever `start` got to. Safe to repeat. */
  release(session: DeviceSession): Promise<void>;
  /** Fetches the program through which it drives a device, and keeps it if it has that checksum. */
  installBridge?(sha256: string): Promise<void>;
}

/** What is left of a device's name, however a person spaces or capitalises it. */
export const foldName = (name: string): string => name.toLowerCase().replaceAll(/[^\p{L}\d]/gu, '');
