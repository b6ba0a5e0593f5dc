import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { AppendConflict, type EventStore } from '../../events/store/store.js';
import type { HostInfo } from '../../protocol/hosts.js';

const SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30];

/** One server's figures, in Prometheus's form. No label holds what a caller or a guest has chosen. */
export class Metrics {
  private readonly registry = new Registry();
  readonly contentType: string = this.registry.contentType;
  private readonly requests = new Counter(
    this.named('http_requests_total', 'Requests answered', 'method', 'route', 'status'),
  );
  private readonly answering = new Histogram({
    ...this.named('http_request_duration_seconds', 'Time to answer', 'route'),
    buckets: SECONDS,
  });
  private readonly events = new Counter(this.named('events_total', 'Events that this server has stored', 'type'));
  private readonly actions = new Counter(this.named('actions_total', 'Actions that have ended', 'action', 'outcome'));
  private readonly appending = new Histogram({
    ...this.named('append_duration_seconds', 'Time to store events', 'result'),
    buckets: SECONDS,
  });
  private readonly rigs = new Gauge(this.named('rigs', "This host's rigs that are not over", 'surface', 'state'));
  private readonly hosts = new Gauge(this.named('hosts', 'The hosts of the store', 'state'));
  private readonly draining = new Gauge(this.named('draining', '1 while this host is draining'));
  private readonly budget = new Gauge(this.named('memory_budget_bytes', "This host's budget for rigs"));
  private readonly reserved = new Gauge(this.named('memory_reserved_bytes', 'What its rigs take of that'));
  private readonly resident = new Gauge({
    ...this.named('', "The worker's own memory"),
    name: 'process_resident_memory_bytes',
  });
  private readonly processor = new Counter({
    ...this.named('', "The worker's processor time"),
    name: 'process_cpu_seconds_total',
  });

  /** The same store, with its appends counted. */
  watch(store: EventStore): EventStore {
    const append: EventStore['append'] = async (stream, expected, events) => {
      const end = this.appending.startTimer();
      try {
        const stored = await store.append(stream, expected, events);
        end({ result: 'stored' });
        for (const { type, data } of events) {
          this.events.inc({ type });
          if (type === 'ActionEnded') this.actions.inc({ action: String(data.action), outcome: String(data.outcome) });
        }
        return stored;
      } catch (error) {
        end({ result: error instanceof AppendConflict ? 'conflict' : 'failed' });
        throw error;
      }
    };
    return { ...store, append };
  }

  answered({ seconds, ...labels }: { method: string; route: string; status: number; seconds: number }): void {
    this.requests.inc(labels);
    this.answering.observe({ route: labels.route }, seconds);
  }

  scrape(hosts: readonly HostInfo[], rigs: readonly { surface: string; state: string }[]): Promise<string> {
    this.rigs.reset();
    for (const rig of rigs) this.rigs.inc(rig);
    for (const state of ['up', 'silent', 'lost', 'stopped'])
      this.hosts.set({ state }, hosts.filter((each) => each.state === state).length);
    const own = hosts.find(({ answering }) => answering);
    this.draining.set(Number(own?.draining ?? false));
    this.budget.set(own?.memory_budget_bytes ?? 0);
    this.reserved.set(own?.reserved_bytes ?? 0);
    this.resident.set(process.memoryUsage.rss());
    const { user, system } = process.cpuUsage();
    this.processor.reset();
    this.processor.inc((user + system) / 1e6);
    return this.registry.metrics();
  }

  private named(name: string, help: string, ...labelNames: string[]) {
    return { name: `rigyard_${name}`, help, labelNames, registers: [this.registry] };
  }
}
