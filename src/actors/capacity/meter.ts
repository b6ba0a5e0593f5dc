import pLimit from 'p-limit';
import type { RigAudience } from '../access/rig-audience.js';
import { allBackends, type Core } from '../core.js';
import type { Usage } from '../host/machine.js';
import type { LiveRigs } from '../rig/live-rigs.js';
import { isLive } from '../rig/rig.js';

const SAMPLE_EVERY_MS = 15_000;
const KEPT_MS = 3_600_000;
/** A reading is given again for this long. */
const FRESH_MS = 1500;

export interface Reading {
  at: number;
  rigs: (RigAudience & Usage & { id: string; reservedBytes: number; cpuPercent: number | null })[];
}

/** Reads what live rigs take of the host. Readings are not events: they are kept for an hour, in memory. */
export class Meter {
  readonly samples: Reading[] = [];
  private readonly inTurn = pLimit(1);
  private readonly timer: NodeJS.Timeout;
  private last: Reading = { at: 0, rigs: [] };

  constructor(
    private readonly core: Core,
    private readonly lives: LiveRigs,
  ) {
    const sample = (): void =>
      void this.read().catch((err: unknown) => core.log.error({ err }, 'The use of memory could not be read'));
    this.timer = setInterval(sample, SAMPLE_EVERY_MS).unref();
    sample();
  }

  read(): Promise<Reading> {
    return this.inTurn(async () => {
      const at = this.core.clock.now();
      if (Math.abs(at - this.last.at) < FRESH_MS) return this.last;
      this.last = { at, rigs: await this.measure(at) };
      if (Math.abs(at - (this.samples.at(-1)?.at ?? 0)) >= SAMPLE_EVERY_MS / 3) this.samples.push(this.last);
      while ((this.samples[0]?.at ?? at) < at - KEPT_MS) this.samples.shift();
      return this.last;
    });
  }

  stop(): void {
    clearInterval(this.timer);
  }

  private async measure(at: number): Promise<Reading['rigs']> {
    const rigs: Reading['rigs'] = [];
    for (const backend of allBackends(this.core).values()) {
      const own = this.lives
        .all()
        .filter(({ rig }) => isLive(rig.state) && !rig.hibernation && rig.spec.backend === backend.name);
      if (own.length === 0) continue;
      const found = await backend.usage(own.flatMap(({ connection }) => connection.machineId ?? []));
      for (const { rig, connection } of own) {
        const { id, workspace, conversation, openedBy, spec } = rig;
        const usage = found.get(connection.machineId ?? '') ?? { cpuMs: 0, memoryBytes: 0 };
        const before = this.last.rigs.find((each) => each.id === id && each.cpuMs > 0);
        const cpuPercent = before
          ? Math.max(0, Math.round((100 * (usage.cpuMs - before.cpuMs)) / (at - this.last.at)))
          : null;
        rigs.push({
          id,
          workspace,
          conversation,
          openedBy,
          spec,
          ...usage,
          reservedBytes: spec.memory_bytes,
          cpuPercent,
        });
      }
    }
    return rigs;
  }
}
