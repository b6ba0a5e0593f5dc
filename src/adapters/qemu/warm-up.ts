import { z } from 'zod';
import type { Guest } from '../../plugin/guest.js';
import type { GuestRequests } from '../../protocol/guest-services.js';

/** What `exec` sends beside a command. */
const AS_AN_ACTION = {
  lasting: 'rehearsal',
  timeout_ms: 600_000,
  spill: { path: '', after_bytes: Number.MAX_SAFE_INTEGER },
};
const NOTHING_NEW: GuestRequests['brief'] = {
  env: {},
  files: { '/etc/gitconfig': '' },
  certificates: '\n',
  host_ports: [],
};

export async function runCommand(guest: Guest, argv: string[], signal: AbortSignal): Promise<void> {
  using stream = guest.open('exec', { argv, ...AS_AN_ACTION }, signal);
  await stream.end();
  for await (const _ of stream);
}

/** Sends a guest the requests that a new rig will, and leaves no trace of them. An emulator then has that code translated. */
export async function warmSpare(guest: Guest, signal: AbortSignal): Promise<void> {
  const command = (): Promise<void> => runCommand(guest, ['bash', '-c', 'true'], signal);
  await command();
  {
    using _feed = guest.open('pty.record', {}, signal);
    // The watch reports only once a command has run, and then sleeps until the next.
    using watch = guest.open('port.watch', {}, signal);
    await watch.readMessage();
    await command();
  }
  await guest.call('rehearsed', {}, z.unknown(), { signal });
}

/** The same for a template, which then holds the agent's code compiled, and the files that it needs in memory. */
export async function warmTemplate(guest: Guest, signal: AbortSignal): Promise<void> {
  await guest.call('clock', { time_ms: Date.now() }, z.unknown(), { signal });
  await guest.call('brief', NOTHING_NEW, z.unknown(), { signal });
  await warmSpare(guest, signal);
  await guest.call('warm', {}, z.unknown(), { signal });
}
