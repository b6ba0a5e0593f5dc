import type { Rig } from '../client/rig.js';
import type { Rigyard } from '../client/rigyard.js';
import type { Surface } from './surface.js';

/** A server to talk to. While this is held, one that was started for it stays. */
export interface Connection extends Disposable {
  yard: Rigyard;
  /** False once the server has gone. */
  isOpen(): boolean;
  /** Resolves if it has gone only to be reloaded. */
  reloaded: Promise<void>;
  /** Whether it reads this host's folders itself for this caller. */
  readsFolders(): Promise<boolean>;
}

/** A folder of this host's that the server cannot read. This process does the host's side of the work. */
export interface LocalProject {
  readonly folder: string;
  repositories(): Promise<string[]>;
  /** Copies it in, unless the rig has a copy. Gives what was left out. */
  upload(rig: Rig, signal: AbortSignal): Promise<string[]>;
  sync(rig: Rig, overwrite: boolean, signal: AbortSignal): Promise<{ text: string }>;
  /** With a rescue's id, it takes that in place of the rig's latest work. */
  carryBack(rig: Rig, signal: AbortSignal, options?: { rescue?: string }): Promise<{ text: string }>;
}

export interface Cli {
  /** Finds the server, and starts one if need be. */
  connect(): Promise<Connection>;
  /** To stdout, and to stderr. Neither lets text steer the terminal. */
  print(text: string): Promise<void>;
  remark(text: string): void;
  /** From its first call on, a signal aborts this in place of ending the process. */
  interruption(): AbortSignal;
  /** Those that this host's home loads. */
  surfaces(): Promise<readonly Surface[]>;
  localWorktree(folder: string): Promise<LocalProject>;
  version: string;
}

export type Flags = Record<string, string | string[] | boolean | undefined>;

export interface CliFlag {
  /** Such as `--loud`, `--no-colour` or `--times <n>`. Its value is under its name in camel case. */
  flags: string;
  description: string;
  /** It can be repeated or given a list, and its value is an array. */
  list?: boolean;
}

export interface CliCommand {
  description: string;
  /** Such as `<rig> [name...]`. */
  arguments?: string;
  options?: CliFlag[];
  /** It also takes these flags of `open`: --allow, --host-port, --image, --private, --no-forward and --backend. */
  opensRigs?: boolean;
  /** For its help. Each is what follows the command's name, such as `--loud # shout`. */
  examples?: string[];
  run(words: string[], flags: Flags, cli: Cli): unknown;
}

export const RIG_FLAGS: readonly CliFlag[] = [
  {
    flags: '--allow <rule>',
    description: 'let the rig reach a host, such as example.com, or a preset, such as npm (repeatable)',
    list: true,
  },
  {
    flags: '--host-port <n>',
    description: "let the rig reach this port of the host's loopback, as localhost (repeatable)",
    list: true,
  },
  {
    flags: '--image <name>',
    description: 'use this image from a registry for the terminal. If you are an admin, it is pulled when missing',
  },
  {
    flags: '--private',
    description: 'hide the rig from everyone except you, your agents in its conversation, and admins',
  },
  { flags: '--no-forward', description: "do not forward the rig's listening ports to the host" },
  {
    flags: '--backend <name>',
    description: 'qemu; libvirt; jail, which shares the host kernel; or native, which is not enclosed',
  },
];

export const flagsOf = ({ opensRigs, options = [] }: CliCommand): CliFlag[] => [
  ...(opensRigs ? RIG_FLAGS : []),
  ...options,
];

/** A flag that a plugin adds to a command that is not its own. */
export interface CliOption extends CliFlag {
  /** Runs before that command, if the flag was given. It can give other values for the command's flags. */
  apply(flags: Flags, cli: Cli): Flags | undefined | Promise<Flags | undefined>;
}
