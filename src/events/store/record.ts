import { createHash } from 'node:crypto';
import { damageAt, envelope, hasItsShape } from './damage.js';
import type { Fact, NewEvent, RawEvent, StoredEvent } from './store.js';

type Upcasters = Partial<Record<string, ((data: Fact['data']) => Fact['data'])[]>>;

/**
 * Stored events never change. To change a type's shape, add a function here that converts the last shape to the new
 * one. A type's schema version is one more than its number of upcasters.
 */
const UPCASTERS: Upcasters = {};

/** An event as a store keeps it. The hash is SHA-256 of `body`, which names the hash of the event before. */
export interface EventRecord {
  body: string;
  hash: string;
}

interface Body extends NewEvent {
  stream: string;
  version: number;
  schema: number;
  previous: string | null;
}

const hashOf = (body: string): string => createHash('sha256').update(body).digest('hex');

export function toRecord(
  stream: string,
  version: number,
  previous: string | null,
  event: NewEvent,
  known = UPCASTERS,
): EventRecord {
  const { type, at, by, workspace, conversation, data } = event;
  const schema = (known[type]?.length ?? 0) + 1;
  const fields: Body = { stream, version, type, schema, at, by, workspace, conversation, data, previous };
  const body = JSON.stringify(fields);
  return { body, hash: hashOf(body) };
}

/** Returns `EventDamaged` for a record that is not as it was hashed, is not in its place, or has the wrong shape. */
export function fromRecord(raw: RawEvent, known = UPCASTERS): StoredEvent {
  const { stream, version, cursor, hash } = raw;
  const body = intactBody(raw);
  if (body?.stream !== stream || body.version !== version || !envelope.safeParse(body).success) return damageAt(raw);
  const { type, schema, at, by, workspace, conversation, data } = body;
  const upcasters = (Object.hasOwn(known, type) && known[type]) || [];
  if (schema > upcasters.length + 1)
    throw new Error(`A later Rigyard wrote a ${type} event in this store. Upgrade to open it.`);
  const current = upcasters.slice(schema - 1).reduce((old, lift) => lift(old), data);
  const event = { stream, version, type, at, by, workspace, conversation, data: current, cursor, hash };
  return hasItsShape(stream, event) ? event : damageAt(raw);
}

/** What a record says. Undefined unless it is as it was hashed. */
export function intactBody({ body, hash }: EventRecord): Body | undefined {
  try {
    return hashOf(body) === hash ? JSON.parse(body) : undefined;
  } catch {
    return undefined; // Whoever changed it hashed it anew.
  }
}
