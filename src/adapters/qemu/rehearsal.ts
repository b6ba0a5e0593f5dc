import { z } from 'zod';
import type { Guest } from '../../plugin/guest.js';

/** Every rig is given these as it opens. Making a file costs more than filling one. */
const BRIEFED_FILES = ['/etc/gitconfig', '/root/.npmrc'];

export async function run(guest: Guest, argv: string[], signal: AbortSignal): Promise<void> {
  using stream = guest.open('exec', { argv }, signal);
  await stream.end();
  for await (const _ of stream);
}

/**
 * Asks of a guest what a rig will, and leaves no trace of it. A template then holds that code compiled, and a spare's
 * QEMU holds it translated.
 */
export async function rehearse(guest: Guest, signal: AbortSignal): Promise<void> {
  // The watch on ports speaks only once a command has run.
  await run(guest, ['bash', '-c', 'true'], signal);
  const files = Object.fromEntries(BRIEFED_FILES.map((path) => [path, '']));
  await guest.call('brief', { env: {}, files, certificates: '\n', host_ports: [] }, z.unknown(), { signal });
  {
    using stream = guest.open('port.watch', {}, signal);
    await stream.readMessage();
  }
  await guest.call('warm', {}, z.unknown(), { signal });
}
