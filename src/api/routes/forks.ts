import { z } from 'zod';
import {
  checkpointInfo,
  checkpointRequest,
  forkRequest,
  keepRequest,
  reopenRequest,
  rewindRequest,
} from '../../protocol/checkpoints.js';
import { openedRig } from '../../protocol/recording.js';
import { rigInfo } from '../../protocol/rig.js';
import type { Service } from '../../service/service.js';
import { type App, hangUpOf, rigParams, withWatchUrl } from '../context.js';

const tags = ['forks'];
const text = z.string().describe('For a model');
const ofRig = { tags, params: rigParams };
const oneCheckpoint = { ...ofRig, response: { 200: checkpointInfo } };

export function forkRoutes(app: App, { forks, family }: Service): void {
  app.post(
    '/v1/rigs/:id/fork',
    {
      schema: {
        ...ofRig,
        summary: 'Copy a rig, with its memory, processes and disk, into new rigs. Answers when all are ready',
        body: forkRequest,
        response: { 200: z.object({ rigs: z.array(rigInfo), text }) },
      },
    },
    async (request, reply) => {
      const { rigs, text } = await forks.fork(request.caller, request.params.id, request.body, {
        signal: hangUpOf(reply),
      });
      return { rigs: rigs.map((rig) => withWatchUrl(request, rig)), text };
    },
  );

  app.post(
    '/v1/rigs/:id/checkpoints',
    {
      schema: {
        ...ofRig,
        summary: 'Save a rig as it is, under a name',
        body: checkpointRequest,
        response: { 200: checkpointInfo.extend({ text, action_id: z.string().optional() }) },
      },
    },
    ({ caller, params, body }, reply) => forks.checkpoint(caller, params.id, body.name, { signal: hangUpOf(reply) }),
  );

  app.post(
    '/v1/rigs/:id/rewind',
    {
      schema: {
        ...ofRig,
        summary: 'Return a rig to one of its checkpoints. Its running actions are cancelled',
        body: rewindRequest,
        response: { 200: rigInfo.extend({ text }) },
      },
    },
    async (request, reply) => {
      const { caller, params, body } = request;
      const { rig, text } = await forks.rewind(caller, params.id, body.checkpoint, { signal: hangUpOf(reply) });
      return { ...withWatchUrl(request, rig), text };
    },
  );

  app.get(
    '/v1/rigs/:id/family',
    {
      schema: {
        ...ofRig,
        summary: "List a rig's ancestors and all their descendants, live or not, oldest first",
        response: { 200: z.object({ rigs: z.array(openedRig) }) },
      },
    },
    async ({ caller, params }) => ({ rigs: await family(caller, params.id) }),
  );
}

export function checkpointRoutes(app: App, { checkpoints }: Service): void {
  app.get(
    '/v1/checkpoints',
    {
      schema: {
        tags,
        summary: "List live rigs' checkpoints, and those that are kept",
        querystring: z.object({ rig: z.string().optional() }),
        response: { 200: z.object({ checkpoints: z.array(checkpointInfo) }) },
      },
    },
    async ({ caller, query }) => ({ checkpoints: await checkpoints.list(caller, query.rig) }),
  );

  app.delete(
    '/v1/checkpoints/:id',
    { schema: { ...oneCheckpoint, summary: 'Remove a checkpoint' } },
    ({ caller, params }) => checkpoints.remove(caller, params.id),
  );

  app.put(
    '/v1/checkpoints/:id/keep',
    {
      schema: {
        ...oneCheckpoint,
        summary: "Keep a checkpoint past its rig's end, for a time. For a person",
        body: keepRequest,
      },
    },
    ({ caller, params, body }) => checkpoints.keep(caller, params.id, body.expires_in),
  );

  app.post(
    '/v1/checkpoints/:id/open',
    {
      schema: {
        ...ofRig,
        summary: 'Open a new rig from a checkpoint. Answers when it is ready',
        body: reopenRequest,
        response: { 200: rigInfo },
      },
    },
    async (request, reply) =>
      withWatchUrl(
        request,
        await checkpoints.open(request.caller, request.params.id, request.body, { signal: hangUpOf(reply) }),
      ),
  );

  app.put(
    '/v1/checkpoints/:id/starting-point',
    {
      schema: {
        ...oneCheckpoint,
        summary: "Start the workspace's new rigs of its kind from a kept checkpoint. For an admin",
      },
    },
    ({ caller, params }) => checkpoints.setStartingPoint(caller, params.id, true),
  );

  app.delete(
    '/v1/checkpoints/:id/starting-point',
    { schema: { ...oneCheckpoint, summary: 'Start them from their image again' } },
    ({ caller, params }) => checkpoints.setStartingPoint(caller, params.id, false),
  );
}
