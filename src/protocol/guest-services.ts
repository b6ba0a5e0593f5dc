import type { Target } from './egress.js';

/** Where the agent's own programs are, in every guest. */
export const GUEST_BUSYBOX = '/.rigyard/rt/bin/busybox';

/** A copy names at most this many of the programs that were running in its snapshot. */
export const MAX_COPIED_PROGRAMS = 100;

/** The account that every rig has beside root. */
export const USUAL_USER = 'user';

export interface Command {
  argv: string[];
  cwd?: string;
  env?: Record<string, string>;
  /** Default: the rig's own. */
  user?: string;
}

export interface TerminalSize {
  cols: number;
  rows: number;
}

/**
 * A request that has an action's id as `lasting` gets a stream that outlasts the link. The guest then adds these
 * messages to the service's own: one at the start of each connection, and one in place of closing with an error.
 */
export type LastingNote =
  { lasting: 'attached'; input_bytes: number } | { lasting: 'failed'; code: string; message: string };

/**
 * What the server may ask of the guest agent, by service. Only requests have types here: a reply comes from a machine
 * in which the user is root, so whoever reads one checks it against a schema.
 */
export interface GuestRequests {
  /** The first request of every connection. */
  hello: {
    time_ms: number;
    entropy_base64: string;
    hostname: string;
    machine_id: string;
    env: Record<string, string>;
    workdir: string;
    /** The machine has just come from a snapshot. */
    resumed?: boolean;
  };
  /** What the guest needs in order to use the gate. Sent again whenever it changes. */
  brief: {
    env: Record<string, string>;
    files: Record<string, string>;
    certificates: string;
    /** Some host that it may reach has a certificate from one of those CAs. */
    meets_own_ca?: boolean;
    host_ports: Target[];
  };
  /** Who runs the rig's commands and owns its project, and the variables that it was opened with. */
  'session.set': { user?: string; env: Record<string, string> };
  /** Does nothing. An agent that lacks it would overlook a request's `user`, and run that as root. */
  'session.check': Record<string, never>;
  'port.watch': Record<string, never>;
  'port.connect': { port: number };
  /** For a surface's own code in the guest, which the build bundles as `NAME.cjs`. */
  driver: { name: string; request: unknown };
  activity: Record<string, never>;
  /** The last request before a snapshot is saved. The guest's programs stand still until the next `hello` or `clock`. */
  freeze: Record<string, never>;
  /** Sent whenever the machine runs again after a pause. */
  clock: { time_ms: number };
  /** The commands so far were no rig's, and have left nothing that runs. */
  rehearsed: Record<string, never>;
  /** The last request before a template is saved. */
  warm: Record<string, never>;
  /** Drops the bytes that it gets, and then sends that many. Transfers are measured against this. */
  'link.measure': { send_bytes: number };
  /** Output past `spill.after_bytes` is also kept in files whose names start with `spill.path`. */
  exec: Command & { timeout_ms?: number; spill?: { path: string; after_bytes: number } };
  /** Says what such a file holds, once its command has ended. */
  'spill.report': { path: string };
  /** Goes on with a lasting stream, from that position in its output. Without one, its caller is gone. */
  'lasting.attach': { id: string; position?: number };
  'job.start': Command;
  /** Each `reader` has its own place. The agent of a machine that was saved in format 1 keeps one place for all. */
  'job.read': { job: number; reader: string; offset?: number; max_bytes: number; wait_ms: number };
  'job.input': { job: number; close: boolean };
  'job.stop': { job: number };
  'job.list': Record<string, never>;
  'file.read': { path: string };
  'file.write': { path: string; mode?: number; append?: boolean };
  'file.list': { path: string; depth: number; max_entries: number };
  /** Without `argv` it starts a shell. */
  'pty.start': Partial<Command> & { name: string; size?: TerminalSize; await_viewer: boolean };
  'pty.list': Record<string, never>;
  /** `create` lets it change the terminal, and start a shell unless it wants only an `existing` one. */
  'pty.attach': {
    name: string;
    create: boolean;
    existing: boolean;
    user?: string;
    size?: TerminalSize;
    sizes: boolean;
    answers: boolean;
  };
  'pty.keys': { name: string; text: string; application_text: string; size?: TerminalSize; user?: string };
  'pty.screen': { name: string; wait_for?: string; quiet_ms: number; wait_ms: number; scrollback: number };
  'pty.resize': { name: string; size: TerminalSize };
  'pty.close': { name: string };
  'pty.paste': { name: string; text: string };
  /** Takes the file's bytes. */
  'pty.drop': { name: string; file: string };
  /** Sends what all terminals show. It answers any message with `caught_up`. */
  'pty.record': Record<string, never>;
}

export type GuestService = keyof GuestRequests;
