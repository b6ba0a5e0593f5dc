import { z } from 'zod';
import { label } from '../../protocol/fields.js';
import { cursor, moment, pageSize } from '../../protocol/history.js';
import { openedPage, openedRig, recordedMoment, recordingHit, recordingIndex } from '../../protocol/recording.js';
import { rigInfo } from '../../protocol/rig.js';
import type { Service } from '../../service/service.js';
import { type App, hangUpOf, rigParams, withWatchUrl } from '../context.js';
import { CallerSocket, upgradeRequired } from '../socket.js';

const tags = ['replay'];
const ofRig = { tags, params: rigParams };

export function recordingRoutes(app: App, { replays, opened, sessions }: Service): void {
  app.get(
    '/v1/replays',
    {
      schema: {
        tags,
        summary: 'List all the rigs that were opened, live or not, newest first',
        querystring: z.strictObject({
          workspace: label.optional(),
          conversation: label.optional(),
          after: cursor,
          limit: pageSize,
        }),
        response: { 200: openedPage },
      },
    },
    ({ caller, query }) => opened(caller, { ...query, after: query.after ?? null }),
  );

  app.get(
    '/v1/replays/:id',
    { schema: { ...ofRig, summary: 'One rig, as that list has it', response: { 200: openedRig } } },
    ({ caller, params }) => replays.describe(caller, params.id),
  );

  app.get(
    '/v1/rigs/:id/recording',
    { schema: { ...ofRig, summary: "When a rig's recording holds anything", response: { 200: recordingIndex } } },
    ({ caller, params }) => replays.index(caller, params.id),
  );

  app.put(
    '/v1/rigs/:id/recording',
    {
      schema: {
        ...ofRig,
        summary: 'Pause or resume the recording',
        body: z.strictObject({ paused: z.boolean() }),
        response: { 200: rigInfo },
      },
    },
    async (request) =>
      withWatchUrl(request, await replays.setPaused(request.caller, request.params.id, request.body.paused)),
  );

  app.get(
    '/v1/rigs/:id/recording/moment',
    {
      schema: {
        ...ofRig,
        summary: 'The few seconds of the recording around a time',
        querystring: z.strictObject({ at: moment }),
        response: { 200: recordedMoment },
      },
    },
    ({ caller, params, query }) => replays.moment(caller, params.id, query.at),
  );

  app.get(
    '/v1/rigs/:id/recording/search',
    {
      schema: {
        ...ofRig,
        summary: "Find text in the recording's output and results: the first 200 places",
        querystring: z.strictObject({ text: z.string().trim().min(1).max(200) }),
        response: { 200: z.object({ hits: z.array(recordingHit) }) },
      },
    },
    async ({ caller, params, query }, reply) => ({
      hits: await replays.search(caller, params.id, query.text, hangUpOf(reply)),
    }),
  );

  app.route({
    method: 'GET',
    url: '/v1/rigs/:id/recording/live',
    schema: {
      ...ofRig,
      summary: "Follow a live rig's commands, their output, and the results of its actions",
      description: 'A WebSocket. It sends {"type": "entries", "entries": [...]}, first with what is shown so far.',
    },
    preHandler: ({ caller, params }) => replays.require(caller, params.id).then(() => {}),
    handler: upgradeRequired,
    wsHandler: (socket, request) =>
      CallerSocket.serve(socket, request, sessions, async (peer) => {
        for await (const entries of replays.follow(request.caller, request.params.id, peer.signal)) {
          await peer.send({ type: 'entries', entries });
        }
      }),
  });
}
