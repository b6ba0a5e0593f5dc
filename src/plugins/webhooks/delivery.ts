import { createHmac } from 'node:crypto';
import type { AuditEvent } from '../../client/index.js';
import { AbortScope, messageOf } from '../../plugin/index.js';

const TIMEOUT_MS = 15_000;
/** The receiver has understood, and will never take this event. */
const PERMANENT_FAILURES = [400, 413, 422];

/** Standard Webhooks gives a key as `whsec_` and Base64. Any other text is the key itself. */
const keyOf = (secret: string): Buffer | string =>
  secret.startsWith('whsec_') ? Buffer.from(secret.slice(6), 'base64') : secret;

interface Sending {
  url: string;
  secret: string;
  now: number;
  signal: AbortSignal;
}

/** Posts an event, signed as Standard Webhooks has it. Gives the status that rejects it for good, or throws if another try may help. */
export async function deliver(event: AuditEvent, { url, secret, now, signal }: Sending): Promise<number | undefined> {
  const id = `evt_${event.hash.slice(0, 32)}`;
  const timestamp = `${Math.floor(now / 1000)}`;
  const body = JSON.stringify(event);
  const signature = createHmac('sha256', keyOf(secret)).update(`${id}.${timestamp}.${body}`).digest('base64');
  const headers = {
    'content-type': 'application/json',
    'webhook-id': id,
    'webhook-timestamp': timestamp,
    'webhook-signature': `v1,${signature}`,
  };
  // The rest of an address is often a secret.
  const { origin } = new URL(url);
  using scope = new AbortScope(signal).abortAfter(TIMEOUT_MS, () => new Error('it took more than 15s'));
  const response = await fetch(url, { method: 'POST', headers, body, redirect: 'manual', signal: scope.signal }).catch(
    (error: unknown) => {
      throw new Error(`${origin} did not answer: ${messageOf((error instanceof Error && error.cause) || error)}`);
    },
  );
  await response.body?.cancel();
  if (response.ok) return undefined;
  if (PERMANENT_FAILURES.includes(response.status)) return response.status;
  throw new Error(`${origin} answered with status ${response.status}.`);
}
