import type { Decided } from '../rig/decision.js';

/** How much input a rig's running actions have had. It goes into each one's outcome, even one that the rig's end gives. */
export class InputSizes {
  private readonly counters = new Map<string, { readonly bytes: number }>();

  track(actionId: string, counter: { readonly bytes: number }): void {
    this.counters.set(actionId, counter);
  }

  addTo(event: Decided): Decided {
    if (event.type !== 'ActionEnded') return event;
    const { action_id, result } = event.data;
    const streamed = this.counters.get(action_id)?.bytes ?? 0;
    if (streamed <= Number(result?.stdin_bytes ?? 0)) return event;
    return { ...event, data: { ...event.data, result: { ...result, stdin_bytes: streamed } } };
  }

  /** Lets go of the actions whose outcome is stored. */
  keepOnly(running: Record<string, unknown>): void {
    for (const id of this.counters.keys()) if (!(id in running)) this.counters.delete(id);
  }
}
