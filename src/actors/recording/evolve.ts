import type { RigFact } from '../../events/facts.js';

export interface RecordingState {
  recordingPaused: boolean;
}

export const NOT_PAUSED: RecordingState = { recordingPaused: false };

export function evolveRecording(_rig: RecordingState, event: RigFact): RecordingState | undefined {
  switch (event.type) {
    case 'RecordingPaused':
      return { recordingPaused: true };
    case 'RecordingResumed':
      return NOT_PAUSED;
    case 'EventDamaged':
      return event.data.was === 'RecordingPaused' ? { recordingPaused: true } : undefined;
  }
}
