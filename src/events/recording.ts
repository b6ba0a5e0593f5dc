import { z } from 'zod';
import type { EventOf } from './table.js';

export const RIG_RECORDING_EVENTS = {
  RecordingPaused: z.object({}).describe("The rig's recording was paused"),
  RecordingResumed: z.object({}).describe("The rig's recording was resumed"),
};

/**
 * Each rig's recording has a stream of its own, with one event for each stretch. In the rig's stream they would
 * outnumber what people did, and the last stretch can be stored after the rig's last event.
 */
export const RECORDING_EVENTS = {
  RecordingStored: z
    .object({
      /** The hash of the gzipped JSON of a `Stretch`. */
      blob: z.string(),
      /** The times of its first and last entry. */
      from: z.string(),
      to: z.string(),
      has_text: z.boolean(),
      /** The size of this stretch and all before it. */
      total_bytes: z.number(),
      /** No more will be stored, since the recording has reached its size. */
      full: z.boolean(),
    })
    .describe('A few seconds of a recording are in that blob'),
};

export type StoredStretch = z.infer<typeof RECORDING_EVENTS.RecordingStored>;
export type RecordingEvent = EventOf<typeof RECORDING_EVENTS>;

export const RECORDING_STREAM_PREFIX = 'recording:';
