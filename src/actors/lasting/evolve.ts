import type { RigFact } from '../../events/facts.js';
import type { RigEventData } from '../../events/streams.js';
import { describeLostProcesses } from '../../protocol/lasting.js';

export interface LastingState {
  /** The hibernation that is under way, or else the last one that failed. */
  hibernating: (RigEventData<'RigHibernating'> & { failure?: RigEventData<'HibernationFailed'> }) | null;
  /** From its hibernation until it wakes or is over. */
  hibernation: (RigEventData<'RigHibernated'> & { moveFailure?: string }) | null;
  /** If it last woke without its processes: the sentence that says so, and whether a reply has had it. */
  lostProcesses: { note: string; version: number; isTold: boolean } | null;
}

export const NEVER_HIBERNATED: LastingState = { hibernating: null, hibernation: null, lostProcesses: null };

export function evolveLasting(
  { hibernating, hibernation, lostProcesses }: LastingState,
  event: RigFact,
): Partial<LastingState> | undefined {
  switch (event.type) {
    case 'RigHibernating':
      return { hibernating: event.data };
    case 'HibernationFailed':
      return { hibernating: hibernating && { ...hibernating, failure: event.data } };
    case 'RigHibernated':
      return { hibernating: null, hibernation: event.data };
    case 'RigMoved':
      // The draft of its rescue stays behind.
      return { hibernation: hibernation && { ...hibernation, work_saved: false, moveFailure: undefined } };
    case 'MoveFailed':
      return { hibernation: hibernation && { ...hibernation, moveFailure: event.data.reason } };
    case 'RigWoken': {
      if (!hibernation) return undefined;
      const note = describeLostProcesses(hibernation.lost_memory);
      const lost = event.data.lost_programs ? { note, version: event.version, isTold: false } : null;
      return { hibernation: null, lostProcesses: lost ?? (lostProcesses?.isTold === false ? lostProcesses : null) };
    }
    case 'RigRewound':
      return lostProcesses?.version === event.version - 1 ? undefined : { lostProcesses: null };
    case 'ActionEnded':
      if (!lostProcesses || lostProcesses.isTold || event.by.kind === 'system') return undefined;
      return { lostProcesses: { ...lostProcesses, isTold: true } };
  }
}
