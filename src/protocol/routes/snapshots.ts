import { z } from 'zod';
import {
  checkpointInfo,
  checkpointRequest,
  forkRequest,
  keepRequest,
  reopenRequest,
  rewindRequest,
} from '../checkpoints.js';
import { openedRig } from '../recording.js';
import { rigInfo } from '../rig.js';
import { tagged } from './route.js';

const text = z.string().describe('For a model');

export const SNAPSHOT_ROUTES = tagged('forks', {
  'POST /v1/rigs/:id/fork': {
    needs: 'change_rigs',
    summary: 'Copy a rig, with its memory, processes and disk, into new rigs. Answers when all are ready',
    body: forkRequest,
    reply: z.object({ rigs: z.array(rigInfo), text }),
  },
  'POST /v1/rigs/:id/checkpoints': {
    needs: 'change_rigs',
    summary: 'Save a rig as it is, under a name',
    body: checkpointRequest,
    reply: checkpointInfo.extend({ text, action_id: z.string().optional() }),
  },
  'POST /v1/rigs/:id/rewind': {
    needs: 'change_rigs',
    summary: 'Return a rig to one of its checkpoints. Its running actions are cancelled',
    body: rewindRequest,
    reply: rigInfo.extend({ text }),
  },
  'GET /v1/rigs/:id/family': {
    needs: 'watch',
    summary: "List a rig's ancestors and all their descendants, live or not, oldest first",
    reply: z.object({ rigs: z.array(openedRig) }),
  },
  'GET /v1/checkpoints': {
    needs: 'watch',
    summary: "List live rigs' checkpoints, and those that are kept",
    query: z.object({ rig: z.string().optional() }),
    reply: z.object({ checkpoints: z.array(checkpointInfo) }),
  },
  'DELETE /v1/checkpoints/:id': { needs: 'change_rigs', summary: 'Remove a checkpoint', reply: checkpointInfo },
  'PUT /v1/checkpoints/:id/keep': {
    needs: 'keep_checkpoints',
    summary: "Keep a checkpoint past its rig's end, for a time. For a person",
    body: keepRequest,
    reply: checkpointInfo,
  },
  'POST /v1/checkpoints/:id/open': {
    needs: 'change_rigs',
    summary: 'Open a new rig from a checkpoint. Answers when it is ready',
    body: reopenRequest,
    reply: rigInfo,
  },
  'PUT /v1/checkpoints/:id/starting-point': {
    needs: 'set_starting_points',
    summary: "Start the workspace's new rigs of its kind from a kept checkpoint. For an admin",
    reply: checkpointInfo,
  },
  'DELETE /v1/checkpoints/:id/starting-point': {
    needs: 'set_starting_points',
    summary: 'Start them from their image again',
    reply: checkpointInfo,
  },
});
