import { z } from 'zod';
import type { ActionIo } from '../../plugin/action.js';
import type { Surface } from '../../plugin/surface.js';
import { actionReply, OUTPUT_BYTE } from '../../protocol/action.js';
import { RigyardError } from '../../protocol/errors.js';
import { LIMITS } from '../../protocol/limits.js';
import type { Service } from '../../service/service.js';
import { type App, hangUpOf, rigParams, watchUrl } from '../context.js';
import { CallerSocket, upgradeRequired } from '../socket.js';

const STREAM_PROTOCOL =
  'A WebSocket. Send the action as a text frame, then its input in binary frames, then {"type": "end_input"}. ' +
  'It sends {"type": "started", "action_id"}; {"type": "progress", "text"}; binary frames whose first byte is 1 for stdout or 2 for stderr; and ' +
  '{"type": "result", ...} or {"type": "error", ...}. Closing the socket cancels the action.';

function anyAction(surfaces: readonly Surface[]): z.ZodType {
  return z.union(
    surfaces.flatMap((surface) =>
      Object.entries(surface.actions)
        .filter(([, action]) => !action.streamOnly)
        .map(([name, { input, description }]) =>
          z
            .object({ action: z.literal(name), ...input.shape })
            .meta({ title: `${surface.name}: ${name}`, description }),
        ),
    ),
  );
}

function ioOf(peer: CallerSocket): ActionIo {
  async function* input(): AsyncGenerator<Buffer> {
    for (;;) {
      const message = await peer.receive();
      if (Buffer.isBuffer(message)) yield message;
      else if (message.type === 'end_input') return;
      else throw new RigyardError('invalid', 'type: after the action, the only text frame is "end_input".');
    }
  }
  return {
    input: input(),
    output: (channel, bytes, signal) => peer.send(Buffer.concat([Buffer.of(OUTPUT_BYTE[channel]), bytes]), signal),
  };
}

export function actionRoutes(app: App, { actions, rigs, sessions, surfaces }: Service): void {
  const tags = ['actions'];

  app.post(
    '/v1/rigs/:id/actions',
    {
      bodyLimit: LIMITS.actionBodyBytes,
      config: { atReload: 'follows' },
      schema: {
        tags,
        summary: 'Run an action, and wait for it. Hanging up cancels it',
        params: rigParams,
        body: anyAction(surfaces),
        response: { 200: actionReply },
      },
      // The chokepoint checks the body, against the surface of that rig.
      validatorCompiler: () => (value: unknown) => ({ value }),
    },
    (request, reply) => {
      const { session, params, body } = request;
      return actions.run(session, params.id, body, { signal: hangUpOf(reply), watchUrl: watchUrl(request, params.id) });
    },
  );

  app.route({
    method: 'GET',
    url: '/v1/rigs/:id/actions',
    config: { atReload: 'follows' },
    schema: {
      tags,
      summary: 'Run an action with streamed input and output',
      description: STREAM_PROTOCOL,
      params: rigParams,
      querystring: z.object({
        ask: z.stringbool().default(false).describe('For a person: a connection that no rule allows waits on an ask'),
      }),
    },
    preHandler: ({ caller, params }) => rigs.requireActable(caller, params.id),
    handler: upgradeRequired,
    wsHandler: (socket, request) =>
      CallerSocket.serve(socket, request, sessions, async (peer) => {
        const action = await peer.receive();
        if (Buffer.isBuffer(action)) throw new RigyardError('invalid', 'The first frame must be the action, as text.');
        const reply = await actions.run(request.session, request.params.id, action, {
          signal: peer.signal,
          io: ioOf(peer),
          attended: request.query.ask,
          // If the caller has gone, the action learns of it by its signal.
          onStarted: (action_id) => void peer.send({ type: 'started', action_id }).catch(() => {}),
          onProgress: (text) => void peer.send({ type: 'progress', text }).catch(() => {}),
        });
        await peer.send({ ...reply, type: 'result' });
      }),
  });

  app.delete(
    '/v1/rigs/:id/actions/:action_id',
    {
      schema: {
        tags,
        summary: 'Cancel a running action. Its caller gets what it had produced',
        params: rigParams.extend({ action_id: z.string() }),
        response: { 200: z.object({ action_id: z.string() }) },
      },
    },
    async ({ caller, params: { id, action_id } }) => {
      await rigs.cancel(caller, id, action_id);
      return { action_id };
    },
  );
}
