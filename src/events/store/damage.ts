import { z } from 'zod';
import { DEFAULT_WORKSPACE, SYSTEM } from '../../protocol/principal.js';
import { isoTime } from '../../protocol/units.js';
import { ACCESS_EVENTS, ACCESS_STREAM_PREFIX } from '../access.js';
import { SEAL_EVENTS, SEAL_STREAM } from '../audit.js';
import { RECORDING_EVENTS, RECORDING_STREAM_PREFIX } from '../recording.js';
import { RIG_EVENTS, rigOfStream, WORKSPACE_EVENTS, WORKSPACE_STREAM_PREFIX } from '../streams.js';
import type { Fact, RawEvent, StoredEvent } from './store.js';

export const DAMAGE_EVENTS = {
  /** Never stored. A read gives it in the place of an event that cannot be trusted. */
  EventDamaged: z
    .object({
      /** The type that it had, if that can still be made out. */
      was: z.string().nullable(),
      /** Likewise the token or machine that it named. */
      named: z.string().nullable(),
    })
    .describe(
      'Stands in for a [damaged event](server.md#a-damaged-event), with its type and the token or machine that it named, if those can be read',
    ),
};
export type Damage = { type: 'EventDamaged'; data: z.infer<typeof DAMAGE_EVENTS.EventDamaged> };

type Schemas = Partial<Record<string, z.ZodType>>;
const OF_RIGS: Schemas = {
  ...RIG_EVENTS,
  // What an action records is up to its plugin, and no fold depends on it.
  ActionStarted: RIG_EVENTS.ActionStarted.omit({ input: true }),
  ActionRefused: RIG_EVENTS.ActionRefused.omit({ input: true }),
  ActionEnded: RIG_EVENTS.ActionEnded.omit({ result: true }),
};

/** The schemas of a stream's events. A plugin's stream has none that the server knows. */
function schemasOf(stream: string): Schemas {
  if (rigOfStream(stream) !== null) return OF_RIGS;
  if (stream.startsWith(RECORDING_STREAM_PREFIX)) return RECORDING_EVENTS;
  if (stream.startsWith(ACCESS_STREAM_PREFIX)) return ACCESS_EVENTS;
  if (stream.startsWith(WORKSPACE_STREAM_PREFIX)) return WORKSPACE_EVENTS;
  return stream === SEAL_STREAM ? SEAL_EVENTS : {};
}

function schemaOf(stream: string, type: string): z.ZodType | undefined {
  const schemas = schemasOf(stream);
  return Object.hasOwn(schemas, type) ? schemas[type] : undefined;
}

/** What every event has around its data. */
export const envelope = z.object({
  type: z.string(),
  schema: z.int().min(1),
  at: z.string().refine((at) => !Number.isNaN(Date.parse(at))),
  by: z.object({ name: z.string(), kind: z.string() }),
  workspace: z.string(),
  conversation: z.string().nullable(),
  data: z.object({}),
});

/** A type that this release does not know passes: a plugin or a later release wrote it. */
export function hasItsShape(stream: string, { type, data }: Fact): boolean {
  return schemaOf(stream, type)?.safeParse(data).success ?? true;
}

export function isDamage<E extends Fact>(event: E): event is E & Damage {
  return event.type === 'EventDamaged';
}

/** Whether the damaged event could have been of one of these types. A fold assumes that it was, where that is safer. */
export function mayHaveBeen({ data: { was } }: Damage, ...types: string[]): boolean {
  return was === null || types.includes(was);
}

/**
 * The stand-in for a damaged record. Its time and scope are unknown, so a rig's gets a workspace that only the owner
 * sees.
 */
export function damageAt({ stream, version, cursor, hash, body }: RawEvent): StoredEvent<Damage> {
  const type = /"type": ?"(\w+)"/.exec(body)?.[1] ?? '';
  const prefix = [ACCESS_STREAM_PREFIX, WORKSPACE_STREAM_PREFIX].find((each) => stream.startsWith(each));
  const unscoped = stream === SEAL_STREAM ? DEFAULT_WORKSPACE : '';
  return {
    type: 'EventDamaged',
    data: {
      was: schemaOf(stream, type) ? type : null,
      named: /"(?:token|machine)_id": ?"(\w{1,100})"/.exec(body)?.[1] ?? null,
    },
    at: isoTime(0),
    by: SYSTEM,
    workspace: prefix ? stream.slice(prefix.length) : unscoped,
    conversation: null,
    stream,
    version,
    cursor,
    hash,
  };
}

/** In the words of `rigyard audit verify`. */
export function nameOfEvent({ stream, version }: Pick<RawEvent, 'stream' | 'version'>): string {
  return `Event ${version} of ${rigOfStream(stream) ?? stream}`;
}
