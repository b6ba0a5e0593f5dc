import { z } from 'zod';

/**
 * Each rig's recording has a stream of its own, with one event for each stretch. In the rig's stream they would
 * outnumber what people did, and the last stretch can be stored after the rig's last event.
 */
export const RECORDING_EVENTS = {
  RecordingStored: z.object({
    /** Of the gzipped JSON of a `Stretch`. */
    blob: z.string(),
    /** The times of its first and last entry. */
    from: z.string(),
    to: z.string(),
    has_text: z.boolean(),
    /** With all stretches before it. */
    total_bytes: z.number(),
    /** No more will be stored, since the recording has reached its size. */
    full: z.boolean(),
  }),
};

export type StoredStretch = z.infer<typeof RECORDING_EVENTS.RecordingStored>;
export type RecordingEvent = { type: 'RecordingStored'; data: StoredStretch };

export const RECORDING_STREAM_PREFIX = 'recording:';
