import { z } from 'zod';
import {
  checkpointInfo,
  checkpointRequest,
  forkRequest,
  keepRequest,
  promoteRequest,
  reopenRequest,
  rewindRequest,
  rewound,
} from '../checkpoints.js';
import { openedRig } from '../recording.js';
import { rigInfo } from '../rig.js';
import { tagged, toggle } from './route.js';

const text = z.string().describe('For a model');

export const SNAPSHOT_ROUTES = tagged('forks', {
  'POST /v1/rigs/:id/fork': {
    needs: 'change_rigs',
    summary: 'Copy a rig, with its memory, processes and disk, into new rigs. Replies when all are ready',
    body: forkRequest,
    reply: z.object({ rigs: z.array(rigInfo), text }),
  },
  'POST /v1/rigs/:id/checkpoints': {
    needs: 'change_rigs',
    summary: "Save a rig's current state as a named checkpoint",
    body: checkpointRequest,
    reply: checkpointInfo.extend({ text, action_id: z.string().describe('Of this request') }),
  },
  'POST /v1/rigs/:id/rewind': {
    needs: 'change_rigs',
    summary: 'Return a rig to one of its checkpoints or steps. Its running actions are cancelled',
    body: rewindRequest,
    reply: rigInfo.extend(rewound.shape),
  },
  'POST /v1/rigs/:id/promote': {
    needs: 'change_rigs',
    summary: "Put a fork in its parent's place. The parent keeps its id, slot, ports and names, and the fork closes",
    body: promoteRequest,
    reply: rigInfo.extend(rewound.pick({ text: true, before: true }).shape).describe('The parent'),
  },
  'GET /v1/rigs/:id/family': {
    needs: 'watch',
    summary: "List a rig's ancestors and all their descendants, live or not, oldest first",
    reply: z.object({ rigs: z.array(openedRig) }),
  },
  'GET /v1/checkpoints': {
    needs: 'watch',
    summary: "List live rigs' checkpoints, and those that are kept",
    query: z.object({
      rig: z.string().optional(),
      automatic: toggle('List steps, in place of named and kept checkpoints'),
    }),
    reply: z.object({ checkpoints: z.array(checkpointInfo) }),
  },
  'DELETE /v1/checkpoints/:id': { needs: 'change_rigs', summary: 'Remove a checkpoint', reply: checkpointInfo },
  'PUT /v1/checkpoints/:id/keep': {
    needs: 'keep_checkpoints',
    summary: 'Keep a checkpoint for a limited time, even after its rig closes. People only',
    body: keepRequest,
    reply: checkpointInfo,
  },
  'POST /v1/checkpoints/:id/open': {
    needs: 'change_rigs',
    summary: 'Open a new rig from a checkpoint. Replies when the rig is ready',
    body: reopenRequest,
    reply: rigInfo,
  },
  'PUT /v1/checkpoints/:id/starting-point': {
    needs: 'set_starting_points',
    summary:
      "Make a kept checkpoint the starting point of the workspace's new rigs of the same surface and engine. Admins only",
    reply: checkpointInfo,
  },
  'DELETE /v1/checkpoints/:id/starting-point': {
    needs: 'set_starting_points',
    summary: 'Stop using a checkpoint as a starting point',
    reply: checkpointInfo,
  },
});
