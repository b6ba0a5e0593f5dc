import type { z } from 'zod';
import { AbortScope } from '../protocol/abort.js';
import { type ErrorCode, RigyardError } from '../protocol/errors.js';
import type { GuestRequests, GuestService } from '../protocol/guest-services.js';
import { type Link, LinkError, type LinkStream, sendAll, TOO_MANY_STREAMS } from '../protocol/link.js';
import { formatDuration } from '../protocol/units.js';
import type { Device } from './device.js';

/** The server's own words for the errors that a guest reports. */
const GUEST_ERRORS = new Map<string, [ErrorCode, string]>([
  ['ENOENT', ['not_found', 'There is no such file or program in the rig.']],
  ['ENOJOB', ['not_found', 'job: there is no such job. job_list shows them.']],
  ['ENOPTY', ['not_found', 'pty: no terminal of that name is open. Sending keys opens it.']],
  ['EPTYTAKEN', ['busy', 'pty: a terminal of that name is running. Attach to it, close it, or choose another name.']],
  ['EPTYUSER', ['invalid', 'user: the terminal of that name runs as another account. Choose another name for it.']],
  ['ENOUSER', ['invalid', 'user: the rig has no such account. It has root and user, and `useradd` adds more.']],
  [
    'EONEUSER',
    [
      'unavailable',
      'user: this jail has only root. `rigyard doctor` says how to give jails more users. Or use the qemu backend.',
    ],
  ],
  ['ENATIVEUSER', ['invalid', "user: a native rig's commands run as the server's own account. Leave this field out."]],
  [
    'ENOSERVICE',
    [
      'unavailable',
      "This rig's machine was saved by an earlier version of Rigyard, which cannot do this. Carry its work back, and open a new rig, with --fresh if the workspace has a starting point.",
    ],
  ],
  ['ECWD', ['invalid', 'cwd: there is no such folder in the rig.']],
  ['EISDIR', ['invalid', 'path: this is a folder, not a file.']],
  ['ENOTDIR', ['invalid', 'path: a part of it is not a folder.']],
  ['ENOTFILE', ['invalid', 'path: this is not a regular file.']],
  ['ENAMETOOLONG', ['invalid', 'path: the name is too long.']],
  ['E2BIG', ['too_large', 'The command and its environment are too long. Put them in a file.']],
  ['ENOSPC', ['action_failed', "The rig's disk is full."]],
  ['ENOMEM', ['action_failed', 'The rig has run out of memory. Stop a job, or open a rig with more.']],
  ['EAGAIN', ['action_failed', 'The rig runs as many processes as it can. Stop a job, or close the rig.']],
  ['EPIPE', ['action_failed', 'The job no longer reads input.']],
  ['EWORKTREE', ['action_failed', 'A step of the worktree failed in the rig.']],
  ['EJOBS', ['busy', 'The rig runs as many jobs as it can. Stop one.']],
  ['EPTYS', ['busy', 'The rig has as many terminals as it can. Close one.']],
  [
    TOO_MANY_STREAMS,
    ['busy', 'The rig has reached its limit of open streams. Wait for an action or a connection to end.'],
  ],
]);

/** Turns an error from the link into one for a caller. Others pass through. */
export function guestError(error: unknown): unknown {
  if (!(error instanceof LinkError)) return error;
  const [code, detail] = GUEST_ERRORS.get(error.code) ?? ['action_failed', 'The guest reported an error.'];
  return new RigyardError(code, detail, error.message);
}

/** Checks what a guest said. */
export function checked<S extends z.ZodType>(schema: S, value: unknown): z.output<S> {
  const parsed = schema.safeParse(value);
  if (!parsed.success) throw new RigyardError('action_failed', "The guest's reply was malformed.");
  return parsed.data;
}

/** A stream to the guest that closes when its block ends, or when the signal aborts. */
export type GuestStream = LinkStream & Disposable;

/** What runs in a rig, as a surface reaches it: an agent at the end of a link, or else a device of the surface's own. */
export class Guest {
  constructor(
    private readonly link: Link | undefined,
    readonly replyTimeoutMs: number,
    readonly device?: Device,
  ) {}

  open<S extends GuestService>(service: S, request: GuestRequests[S], signal: AbortSignal): GuestStream {
    signal.throwIfAborted();
    if (!this.link) throw new RigyardError('invalid', 'This rig has no agent inside it.');
    const stream = this.link.open(service, request);
    const close = (): void => {
      signal.removeEventListener('abort', close);
      stream.close();
    };
    signal.addEventListener('abort', close);
    return Object.assign(stream, { [Symbol.dispose]: close });
  }

  /** Runs an exchange that should be quick. `waitMs` is how long the guest was asked to wait. */
  async promptly<T>(
    signal: AbortSignal | undefined,
    waitMs: number,
    exchange: (signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    const ms = this.replyTimeoutMs + waitMs;
    const detail = `The guest did not answer within ${formatDuration(ms)}. It may be overloaded or parked: try again, or close the rig.`;
    using scope = new AbortScope(signal).abortAfter(ms, () => new RigyardError('guest_unresponsive', detail));
    try {
      return await exchange(scope.signal);
    } catch (error) {
      throw scope.signal.aborted ? scope.signal.reason : error;
    }
  }

  /** One request, with `body` behind it if there is one, and one reply. */
  call<S extends GuestService, R extends z.ZodType>(
    service: S,
    request: GuestRequests[S],
    reply: R,
    options: { signal?: AbortSignal; waitMs?: number; body?: Uint8Array } = {},
  ): Promise<z.output<R>> {
    return this.promptly(options.signal, options.waitMs ?? 0, async (signal) => {
      using stream = this.open(service, request, signal);
      if (options.body) await sendBody(stream, [options.body]);
      return checked(reply, await stream.readMessage());
    });
  }
}

/** Sends a body. If the guest stops reading it, the reason is in its reply, so only a fault of the source is thrown. */
export async function sendBody(
  stream: LinkStream,
  source: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
): Promise<void> {
  try {
    await sendAll(stream, source);
  } catch (error) {
    if (!(error instanceof LinkError)) throw error;
  }
}
