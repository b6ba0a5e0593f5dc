import type { z } from 'zod';
import { describeDiskTrouble, diskTroubleOf } from './disk-trouble.js';

/** Every error that leaves the server. */
export const ERRORS = {
  invalid: { status: 400, title: 'The request is malformed' },
  unauthenticated: { status: 401, title: 'The token is missing, unknown, expired or revoked' },
  forbidden: { status: 403, title: 'The caller may not do this' },
  not_found: { status: 404, title: 'There is no such thing, or the caller cannot see it' },
  control_held: { status: 409, title: 'A person has control of the rig' },
  rig_closed: { status: 409, title: 'The rig has closed or failed' },
  ask_settled: { status: 409, title: 'The ask has been answered, or has closed' },
  port_taken: { status: 409, title: 'The port or name is in use on the host' },
  cancelled: { status: 409, title: 'The action was cancelled' },
  too_large: { status: 413, title: 'The input exceeds a documented limit' },
  action_failed: { status: 422, title: 'The guest could not do the action' },
  busy: {
    status: 429,
    title: 'Too many things are running at once, or something that the request would change is in use',
  },
  over_quota: { status: 429, title: "The rig would exceed its opener's quota" },
  internal: { status: 500, title: 'The server had an internal error' },
  memory_short: { status: 503, title: 'The memory budget has no room' },
  disk_short: { status: 503, title: 'The disk budget for snapshots has no room' },
  reloading: {
    status: 503,
    title: 'The server is being reloaded. A request that gets this was not begun, and can be sent again',
  },
  unavailable: { status: 503, title: 'Something that the request needs is missing, or not there yet' },
  guest_unresponsive: { status: 504, title: 'The guest did not answer in time' },
} as const;

export type ErrorCode = keyof typeof ERRORS;

/** The body of an `application/problem+json` reply. */
export interface Problem {
  code: ErrorCode;
  status: number;
  title: string;
  detail: string;
  guest_text?: string;
}

export class RigyardError extends Error {
  override readonly name = 'RigyardError';

  constructor(
    readonly code: ErrorCode,
    detail: string,
    /** What the guest said about it. Kept apart from the message, because it cannot be trusted. */
    readonly guestText?: string,
  ) {
    super(detail);
  }

  toProblem(): Problem {
    const guest = this.guestText ? { guest_text: this.guestText.toWellFormed() } : {};
    return { code: this.code, ...ERRORS[this.code], detail: this.message.toWellFormed(), ...guest };
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function asRigyardError(error: unknown): RigyardError {
  if (error instanceof RigyardError) return error;
  // A guest's errors have the same codes, and name no system call.
  const isOwn = error instanceof Error && ('syscall' in error || error.name === 'SqliteError');
  const trouble = isOwn ? diskTroubleOf(errnoOf(error)) : undefined;
  if (trouble) return new RigyardError('unavailable', describeDiskTrouble(trouble, Reflect.get(Object(error), 'path')));
  return Object.assign(new RigyardError('internal', messageOf(error)), { cause: error });
}

/** The `code` of a system error, such as `ENOENT`. */
export function errnoOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

const MAX_ISSUES = 5;

/** Names each field that is wrong, and says why. */
function describeIssues(issues: readonly z.core.$ZodIssue[]): string {
  return issues
    .slice(0, MAX_ISSUES)
    .map((issue) => {
      const field = (...rest: string[]): string => [...issue.path.map(String), ...rest].join('.').slice(0, 100);
      if (issue.code === 'unrecognized_keys') return `${field(issue.keys[0] ?? '')}: no such field`;
      const why = issue.code === 'invalid_key' ? (issue.issues[0]?.message ?? issue.message) : issue.message;
      return issue.path.length > 0 ? `${field()}: ${why}` : why;
    })
    .join('; ');
}

/** Parses a caller's input, or throws `invalid`. `within` leads the name of each field. */
export function parseInput<S extends z.ZodType>(schema: S, input: unknown, within: string[] = []): z.output<S> {
  const parsed = schema.safeParse(input, {
    error: (issue) => (issue.code === 'invalid_type' && issue.input === undefined ? 'required' : undefined),
  });
  if (parsed.success) return parsed.data;
  const issues = parsed.error.issues.map((issue) => ({ ...issue, path: [...within, ...issue.path] }));
  throw new RigyardError('invalid', describeIssues(issues));
}

/** Throws what is missing, with its fix. */
export function requireAvailable<
  Status extends { available: true } | { available: false; detail: string; fix: string },
>(status: Status): asserts status is Extract<Status, { available: true }> {
  if (!status.available) throw new RigyardError('unavailable', `${status.detail} ${status.fix}`);
}

export const invalid = (detail: string): RigyardError => new RigyardError('invalid', detail);
export const forbidden = (detail: string): RigyardError => new RigyardError('forbidden', detail);

/** No Rigyard server answered. Any other `unavailable` error came from a server. */
export class NoAnswer extends RigyardError {}
