import { createHash } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { envelope, nameOfEvent } from '../events/store/damage.js';
import { intactBody } from '../events/store/record.js';
import { SEAL_EVENTS, SEAL_STREAM, type Seal } from '../events/audit.js';
import type { RawEvent, RawLog } from '../events/store/store.js';
import type { LogFault, Verdict } from '../protocol/verdict.js';

const PAGE_EVENTS = 2000;

function faultAt(kind: LogFault['kind'], stream: string, version: number, how: string): LogFault {
  return { kind, stream, version, detail: `${nameOfEvent({ stream, version })} was ${kind}: ${how}.` };
}

const faultOfLog = (kind: LogFault['kind'], detail: string): LogFault => ({
  kind,
  stream: null,
  version: null,
  detail,
});

/** Follows every stream's chain, and the order that the seals give. */
class Walk {
  private readonly heads = new Map<string, { version: number; hash: string }>();
  private sealed = { version: 0, seal: { heads: [], order: [] } as Omit<Seal, 'through'> | undefined, next: 0 };

  constructor(private readonly log: RawLog) {}

  async step(event: RawEvent): Promise<LogFault | undefined> {
    const { stream, version, hash } = event;
    const body = intactBody(event);
    const due = stream === SEAL_STREAM ? undefined : await this.due();
    if (due && due.stream !== stream && (!body || body.stream === stream)) return this.absent(due.stream);
    if (!body) return faultAt('changed', stream, version, 'its bytes no longer have its hash');
    if (body.stream !== stream || body.version !== version)
      return faultAt('reordered', stream, version, 'another event stands in its place');
    if (!envelope.safeParse(body).success)
      return faultAt('changed', stream, version, 'it no longer has the shape of an event');
    const head = this.heads.get(stream) ?? { version: 0, hash: null };
    if (version !== head.version + 1) return this.absent(stream);
    if (body.previous !== head.hash)
      return faultAt('changed', stream, Math.max(1, head.version), 'the next event names another hash for it');
    this.heads.set(stream, { version, hash });
    if (due?.version !== version || due.hash === hash) return undefined;
    return faultAt('changed', stream, version, 'it, or one before it that was hashed anew, is not what was sealed');
  }

  async end(): Promise<LogFault | undefined> {
    const due = await this.due();
    if (due) return this.absent(due.stream);
    const hole = await this.log.firstHole();
    return hole === null ? undefined : faultOfLog('removed', `The event at cursor ${hole} was removed.`);
  }

  /**
   * The sealed head of the stream that the next event must belong to. Undefined past a seal that is damaged or missing.
   */
  private async due(): Promise<Seal['heads'][number] | undefined> {
    while (this.sealed.next === this.sealed.seal?.order.length) {
      const version = this.sealed.version + 1;
      const raw = await this.log.rawAt(SEAL_STREAM, version);
      const body = raw && intactBody(raw);
      const seal = body?.version === version ? SEAL_EVENTS.LogSealed.safeParse(body.data).data : undefined;
      this.sealed = { version, seal, next: 0 };
    }
    const { seal } = this.sealed;
    return seal?.heads[seal.order[this.sealed.next++] ?? -1];
  }

  private async absent(stream: string): Promise<LogFault> {
    const version = (this.heads.get(stream)?.version ?? 0) + 1;
    return (await this.log.rawAt(stream, version))
      ? faultAt('reordered', stream, version, 'it comes later in the log than it did')
      : faultAt('removed', stream, version, 'it is no longer in the log');
  }
}

/** Reads the whole log, up to its first fault. An earlier seal also catches a log whose hashes were all made anew. */
export async function checkLog(log: RawLog, earlier?: string, signal?: AbortSignal): Promise<Verdict> {
  const walk = new Walk(log);
  const digest = createHash('sha256');
  const sealedCount = Number(earlier?.split('-')[1]);
  let events = 0;
  const seal = (): string => `seal-${events}-${digest.copy().digest('hex')}`;
  const failed = (fault: LogFault): Verdict => ({ events, fault, seal: null });

  for (let page = await log.readRaw(null, PAGE_EVENTS); page.length > 0; ) {
    for (const event of page) {
      const fault = await walk.step(event);
      if (fault) return failed(fault);
      digest.update(event.hash);
      if (++events !== sealedCount || seal() === earlier) continue;
      const detail = `The first ${events} events are not those of the seal: the log was rewritten, or the seal is another log's.`;
      return failed(faultOfLog('rewritten', detail));
    }
    await nextTurn();
    signal?.throwIfAborted();
    page = await log.readRaw(page.at(-1)?.cursor ?? null, PAGE_EVENTS);
  }
  const fault = await walk.end();
  if (fault) return failed(fault);
  if (!(events < sealedCount)) return { events, fault: null, seal: seal() };
  const detail = `The seal is of ${sealedCount} events, and the log has ${events}: it was cut short, or the seal is another log's.`;
  return failed(faultOfLog('rewritten', detail));
}
