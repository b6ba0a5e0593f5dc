import pLimit from 'p-limit';
import { type Seal, SEAL_STREAM } from '../../events/audit.js';
import { isDamage } from '../../events/store/damage.js';
import { type EventStore, type RawEvent, retryOnConflict } from '../../events/store/store.js';
import { DEFAULT_WORKSPACE, SYSTEM } from '../../protocol/principal.js';
import { isoTime } from '../../protocol/units.js';
import type { Clock } from '../host/clock.js';
import type { Log } from '../host/log.js';

const SEAL_WITHIN_MS = 60_000;
const EVENTS_PER_SEAL = 5000;

function sealOf(events: readonly RawEvent[]): Omit<Seal, 'through'> {
  const heads = new Map(events.map(({ stream, version, hash }) => [stream, { stream, version, hash }]));
  const indexes = new Map([...heads.keys()].map((stream, index) => [stream, index]));
  return { heads: [...heads.values()], order: events.map(({ stream }) => indexes.get(stream) ?? 0) };
}

/** Seals each event within a minute, and the last ones as the server stops. */
export class Sealer {
  private readonly inTurn = pLimit(1);
  private cancel: (() => void) | undefined;

  constructor(private readonly services: { store: EventStore; clock: Clock; log: Log }) {}

  soon(): void {
    const { clock } = this.services;
    this.cancel ??= clock.after(SEAL_WITHIN_MS, () => void this.now());
  }

  now(): Promise<void> {
    this.cancel?.();
    this.cancel = undefined;
    return this.inTurn(async () => {
      while (await retryOnConflict(() => this.sealNext()));
    }).catch((err: unknown) => this.services.log.error({ err }, 'The log could not be sealed'));
  }

  private async sealNext(): Promise<boolean> {
    const { store, clock } = this.services;
    const last = await store.readLast(SEAL_STREAM);
    const sealed = last && isDamage(last) ? last.cursor : (last?.data as Seal | undefined)?.through;
    const page = await store.readRaw(sealed ?? null, EVENTS_PER_SEAL);
    const events = page.filter(({ stream }) => stream !== SEAL_STREAM);
    const through = events.at(-1)?.cursor;
    if (through === undefined) return false;
    const stamp = { at: isoTime(clock.now()), by: SYSTEM, workspace: DEFAULT_WORKSPACE, conversation: null };
    const event = { type: 'LogSealed', data: { through, ...sealOf(events) }, ...stamp };
    await store.append(SEAL_STREAM, { version: last?.version ?? 0, epoch: 0 }, [event]);
    return page.length === EVENTS_PER_SEAL;
  }
}
