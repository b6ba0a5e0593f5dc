import { z } from 'zod';
import { label, oneOf } from '../fields.js';
import { cursor, moment, pageSize } from '../history.js';
import { openedPage, openedRig, recordedMoment, recordingHit, recordingIndex, REPLAY_FORMATS } from '../recording.js';
import { rigInfo } from '../rig.js';
import { tagged } from './route.js';

/** Beside the right, a recording takes `replay_all`, or a caller who opened the rig or answers for its opener. */
export const RECORDING_ROUTES = tagged('replay', {
  'GET /v1/replays': {
    needs: 'watch',
    summary: 'List all the rigs that were opened, live or not, newest first',
    query: z.strictObject({
      workspace: label.optional(),
      conversation: label.optional(),
      after: cursor,
      limit: pageSize,
    }),
    reply: openedPage,
  },
  'GET /v1/replays/:id': { needs: 'watch', summary: "Get one rig's entry in the list of replays", reply: openedRig },
  'GET /v1/rigs/:id/recording': {
    needs: 'watch',
    summary: "List the periods in which a rig's recording has changes",
    reply: recordingIndex,
  },
  'PUT /v1/rigs/:id/recording': {
    needs: 'change_rigs',
    summary: 'Pause or resume the recording',
    body: z.strictObject({ paused: z.boolean() }),
    reply: rigInfo,
  },
  'GET /v1/rigs/:id/recording/moment': {
    needs: 'watch',
    summary: 'Get the few seconds of the recording around a time',
    query: z.strictObject({ at: moment }),
    reply: recordedMoment,
  },
  'GET /v1/rigs/:id/recording/search': {
    needs: 'watch',
    summary: "Find text in the recording's output and results. Returns the first 200 matches",
    query: z.strictObject({ text: z.string().trim().min(1).max(200) }),
    reply: z.object({ hits: z.array(recordingHit) }),
  },
  'GET /v1/rigs/:id/recording/live': {
    needs: 'watch',
    summary: "Follow a live rig's commands, their output, and the results of its actions",
    description: 'A WebSocket. It sends {"type": "entries", "entries": [...]}, first with what is shown so far.',
    websocket: true,
  },
  'GET /v1/export': {
    needs: 'watch',
    summary: 'Export the replay of a rig or a conversation. `format` is `html`, `asciicast` or `jsonl`',
    query: z
      .strictObject({
        format: oneOf(REPLAY_FORMATS),
        rig: label.optional(),
        conversation: label.optional().describe('In place of a rig: all the rigs of this conversation'),
        workspace: label.optional().describe("The conversation's. Default: the caller's"),
      })
      .refine(({ rig, conversation }) => !rig !== !conversation, {
        path: ['rig'],
        message: 'give either a rig or a conversation',
      }),
  },
});
