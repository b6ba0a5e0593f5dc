import { z } from 'zod';
import { parent } from './checkpoints.js';
import type { HistoryEvent } from './history.js';
import { author } from './principal.js';

/** The track of a rig's commands and their output. Each PTY has one too, named `pty:NAME`. */
export const COMMANDS_TRACK = 'commands';

const at = z.string();
const size = z.object({ cols: z.number(), rows: z.number() });

/** One thing that a rig showed. All of its text came from a guest. */
export const recordedEntry = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('picture'), at, jpeg_base64: z.string() }),
  z.object({ kind: z.literal('print'), at, track: z.string(), text: z.string() }),
  /** The terminal is cleared, and drawn by this text. Without a size, its lines fit any width. */
  z.object({ kind: z.literal('redraw'), at, track: z.string(), size: size.nullable(), text: z.string() }),
  z.object({ kind: z.literal('result'), at, action_id: z.string(), text: z.string(), typed: z.string().optional() }),
]);
export type RecordedEntry = z.infer<typeof recordedEntry>;
export type Redraw = Extract<RecordedEntry, { kind: 'redraw' }>;

/** A few seconds of a recording. It needs no other: `opening` draws all that was shown as it began. */
export const stretch = z.object({ opening: z.array(recordedEntry), entries: z.array(recordedEntry) });
export type Stretch = z.infer<typeof stretch>;

/** A stretch before it is masked. An entry that `isContext` is not stored: it may complete a secret that starts before it. */
export interface DraftStretch extends Stretch {
  entries: (RecordedEntry & { isContext?: true })[];
}

/** Why a stretch cannot be played: retention has taken its blob, or that is not as it was stored. */
export type Gap = 'removed' | 'damaged';

export const RECORDING_DAMAGED = 'This part of the recording is damaged. A backup may have it whole.';

/** What a rig showed from one instant until another. */
export const recordedMoment = stretch.extend({
  from: z.string(),
  until: z.string().nullable().describe('When the next stretch begins, if there is one'),
  removed: z.boolean().describe('Retention has removed it'),
  damaged: z.boolean().describe('It is not as it was stored, and is left out'),
});
export type RecordedMoment = z.infer<typeof recordedMoment>;

export const RECORDING_FULL =
  'The recording ends here: it has reached its size, [recording] rig_size. The events go on.';

export const recordingIndex = z.object({
  stretches: z.array(z.object({ from: z.string(), to: z.string() })).describe('When anything changed'),
  bytes: z.number(),
  full: z.boolean().describe('It reached `[recording] rig_size`, and ends there'),
});
export type RecordingIndex = z.infer<typeof recordingIndex>;

export const recordingHit = z.object({ at, source: z.string().describe('A track, or `result`'), line: z.string() });
export type RecordingHit = z.infer<typeof recordingHit>;

export const REPLAY_FORMATS = ['html', 'asciicast', 'jsonl'] as const;
export type ReplayFormat = (typeof REPLAY_FORMATS)[number];

/** A rig of any age, as the list of all that were opened has it. */
export const openedRig = z.object({
  id: z.string(),
  workspace: z.string(),
  conversation: z.string().nullable(),
  surface: z.string(),
  engine: z.string().nullable(),
  slot: z.string(),
  parent: parent.nullable(),
  opened_by: author,
  opened_at: z.string(),
  ended_at: z.string().nullable(),
  can_replay: z.boolean().describe('Whether its recording is open to the caller'),
});
export type OpenedRig = z.infer<typeof openedRig>;

export const openedPage = z.object({ rigs: z.array(openedRig), next: z.string().nullable() });
export type OpenedPage = z.infer<typeof openedPage>;

/** What an exported page holds. Events and stretches belong to the rig before them. */
export type OfflinePart =
  | { part: 'title'; title: string }
  | { part: 'rig'; rig: OpenedRig }
  | { part: 'event'; event: HistoryEvent }
  | { part: 'stretch'; from: string; to: string; full: boolean; gzip_base64: string | null; damaged: boolean };
