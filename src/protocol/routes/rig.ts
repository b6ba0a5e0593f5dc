import { z } from 'zod';
import { actionReply, actionRequest } from '../action.js';
import { LIMITS } from '../limits.js';
import { openRequest } from '../requests.js';
import { rigInfo } from '../rig.js';
import { type Route, tagged, toggle } from './route.js';

const version = z.coerce.number().int().min(1);
const path = z.string().describe('A path in the rig');
const mode = z
  .string()
  .regex(/^0?[0-7]{3}$/, 'expected octal permission bits, such as 644')
  .transform((text) => Number.parseInt(text, 8));

export const RIG_ROUTES = {
  ...tagged('rigs', {
    'POST /v1/rigs': {
      needs: 'change_rigs',
      summary: 'Open a rig, or get the live one with that conversation, surface and slot',
      query: z.object({ wait: toggle('Answer once it is ready or failed') }),
      body: openRequest,
      reply: rigInfo,
    },
    'GET /v1/rigs': {
      needs: 'watch',
      summary: 'List the live rigs',
      query: z.object({
        label: z
          .union([z.string(), z.array(z.string())])
          .optional()
          .describe('Only those with this label, as NAME=VALUE, or NAME for any value. It can be repeated'),
      }),
      reply: z.object({ rigs: z.array(rigInfo) }),
    },
    'GET /v1/rigs/:id': {
      needs: 'watch',
      summary: "Read a rig's state, now or at an earlier version",
      query: z.object({
        version: version.optional().describe('As it stood after that event'),
        newer_than: version.optional().describe('Wait up to 25 s for a version after this one'),
      }),
      reply: rigInfo,
    },
    'DELETE /v1/rigs/:id': {
      needs: 'change_rigs',
      summary: 'Close a rig, and reply when it is gone. Work that was not carried back is saved as a rescue',
      query: z.object({ discard: toggle('Save none of its work') }),
      reply: rigInfo,
    },
    'POST /v1/rigs/:id/park': { needs: 'change_rigs', summary: 'Freeze a rig until its next action', reply: rigInfo },
    'POST /v1/rigs/:id/control': {
      needs: 'take_control',
      summary: 'Take control. Others can then observe the rig, but not change it',
      reply: rigInfo,
    },
    'DELETE /v1/rigs/:id/control': { needs: 'take_control', summary: 'Hand back control', reply: rigInfo },
  }),

  // Most actions need more than `watch`. The chokepoint checks what each one declares.
  ...tagged('actions', {
    'POST /v1/rigs/:id/actions': {
      needs: 'watch',
      summary: 'Run an action, and wait for its result. Closing the connection cancels the action',
      body: actionRequest,
      bodyLimitBytes: LIMITS.actionBodyBytes,
      reply: actionReply,
      atReload: 'follows',
    },
    'GET /v1/rigs/:id/actions': {
      needs: 'watch',
      summary: 'Run an action with streamed input and output',
      description:
        'A WebSocket. Send the action as a text frame, then its input in binary frames, then {"type": "end_input"}. ' +
        'It sends {"type": "started", "action_id"}; {"type": "progress", "text"}; binary frames whose first byte is 1 for stdout or 2 for stderr; and ' +
        '{"type": "result", ...} or {"type": "error", ...}. Closing the socket cancels the action.',
      query: z.object({ ask: toggle('For a person: a connection that no rule allows waits on an ask') }),
      websocket: true,
      atReload: 'follows',
    },
    'DELETE /v1/rigs/:id/actions/:action_id': {
      needs: 'change_rigs',
      summary: 'Cancel a running action. Its caller gets the output so far',
      reply: z.object({ action_id: z.string() }),
    },
  }),

  ...tagged('files', {
    'PUT /v1/rigs/:id/files': {
      needs: 'change_rigs',
      summary: 'Upload a file of any size, as raw bytes. An existing file is replaced only once the upload is complete',
      query: z.object({ path, mode: mode.optional() }),
      body: 'bytes',
      reply: actionReply,
      atReload: 'follows',
    },
    'GET /v1/rigs/:id/files': {
      needs: 'read_files',
      summary: 'Download a file of any size, as raw bytes. The header Rigyard-Mode has its permission bits',
      query: z.object({ path }),
      atReload: 'follows',
    },
  }),
};

/** The row of `GET /v1/rigs/:id/NAME`, for a view that a surface declares under that name. */
export function viewRoute(name: string, { description, params }: { description: string; params: z.ZodObject }) {
  const summary = `Attach to a rig's ${name}`;
  return { needs: 'watch', tag: 'views', summary, description, query: params, websocket: true } satisfies Route;
}
