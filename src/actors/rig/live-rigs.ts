import { closeAbandoned } from './close-abandoned.js';
import type { LiveRig } from './live-rig.js';
import type { MailboxServices } from './mailbox.js';
import type { Rig } from './rig.js';

/** The rigs that this server runs, by id. */
export class LiveRigs {
  private readonly byId = new Map<string, LiveRig>();
  /** The rigs that are being claimed, and have no mailbox yet. */
  private readonly expected = new Set<string>();
  private readonly closingAbandoned = new Map<string, Promise<void>>();

  constructor(private readonly services: MailboxServices) {}

  get(id: string): LiveRig | undefined {
    return this.byId.get(id);
  }

  all(): LiveRig[] {
    return [...this.byId.values()];
  }

  rigs(): Rig[] {
    return this.all().map(({ rig }) => rig);
  }

  add(live: LiveRig): void {
    this.byId.set(live.rig.id, live);
  }

  remove(id: string): void {
    this.byId.delete(id);
  }

  /** Until the returned function is called, a claim on that rig does not count as abandoned. */
  expect(id: string): () => void {
    this.expected.add(id);
    return () => void this.expected.delete(id);
  }

  knows(id: string): boolean {
    return this.byId.has(id) || this.expected.has(id);
  }

  /** Callers that ask for the same rig at once share one close. */
  closeAbandoned(id: string): Promise<void> {
    const closing =
      this.closingAbandoned.get(id) ??
      closeAbandoned(id, this.services).finally(() => this.closingAbandoned.delete(id));
    this.closingAbandoned.set(id, closing);
    return closing;
  }
}
