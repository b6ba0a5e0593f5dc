import { once } from 'node:events';
import type { ActionIo } from '../../plugin/action.js';
import { OUTPUT_BYTE } from '../../protocol/action.js';
import { hasLabels } from '../../protocol/labels.js';
import { invalid } from '../../protocol/errors.js';
import type { RIG_ROUTES } from '../../protocol/routes/rig.js';
import type { Service } from '../../service/start-service.js';
import { callerSignal, longPoll, watchUrl, withWatchUrl } from '../context.js';
import type { Handlers } from '../handlers.js';
import type { CallerSocket } from '../socket.js';

function ioOf(socket: CallerSocket): ActionIo {
  async function* input(): AsyncGenerator<Buffer> {
    for (;;) {
      const message = await socket.receive();
      if (Buffer.isBuffer(message)) yield message;
      else if (message.type === 'end_input') return;
      else throw invalid('type: after the action, the only text frame is "end_input".');
    }
  }
  return {
    input: input(),
    output: (channel, bytes, signal) => socket.send(Buffer.concat([Buffer.of(OUTPUT_BYTE[channel]), bytes]), signal),
  };
}

async function* noInput(): AsyncGenerator<Buffer> {}

export const rigHandlers = ({ opener, rigs, actions }: Service): Handlers<typeof RIG_ROUTES> => ({
  'POST /v1/rigs': async (request, reply) => {
    const { caller, body, query } = request;
    const rig = await opener.open(caller, body, body.wait_for_room ? callerSignal(reply) : undefined);
    return withWatchUrl(request, query.wait ? await rigs.booted(caller, rig.id, callerSignal(reply)) : rig);
  },
  'GET /v1/rigs': async (request) => {
    const wanted = [request.query.label ?? []].flat();
    const found = (await rigs.list(request.caller)).filter(({ labels }) => hasLabels(labels, wanted));
    return { rigs: found.map((rig) => withWatchUrl(request, rig)) };
  },
  'GET /v1/rigs/:id': async (request, reply) => {
    const { caller, params, query } = request;
    if (query.newer_than === undefined) return withWatchUrl(request, await rigs.get(caller, params.id, query.version));
    using poll = longPoll(reply);
    return withWatchUrl(request, await rigs.changed(caller, params.id, query.newer_than, poll.signal));
  },
  'DELETE /v1/rigs/:id': async (request) =>
    withWatchUrl(request, await rigs.close(request.caller, request.params.id, request.query.discard)),
  'POST /v1/rigs/:id/park': async (request, reply) =>
    withWatchUrl(request, await rigs.park(request.caller, request.params.id, callerSignal(reply))),
  'POST /v1/rigs/:id/control': async (request) =>
    withWatchUrl(request, await rigs.control(request.caller, request.params.id, 'TakeControl')),
  'DELETE /v1/rigs/:id/control': async (request) =>
    withWatchUrl(request, await rigs.control(request.caller, request.params.id, 'ReleaseControl')),

  'POST /v1/rigs/:id/actions': (request, reply) => {
    const { session, params, body } = request;
    return actions.run(session, params.id, body, {
      signal: callerSignal(reply),
      watchUrl: watchUrl(request, params.id),
    });
  },
  'GET /v1/rigs/:id/actions': async ({ caller, session, params, query }) => {
    await rigs.requireActable(caller, params.id);
    return async (socket) => {
      const action = await socket.receive();
      if (Buffer.isBuffer(action)) throw invalid('The first frame must be the action, as text.');
      const reply = await actions.run(session, params.id, action, {
        signal: socket.signal,
        io: ioOf(socket),
        attended: query.ask,
        // If the caller has gone, the action learns of it by its signal.
        onStarted: (action_id) => void socket.send({ type: 'started', action_id }).catch(() => {}),
        onProgress: (text) => void socket.send({ type: 'progress', text }).catch(() => {}),
      });
      await socket.send({ ...reply, type: 'result' });
    };
  },
  'DELETE /v1/rigs/:id/actions/:action_id': async ({ caller, params: { id, action_id } }) => {
    await rigs.cancel(caller, id, action_id);
    return { action_id };
  },

  'PUT /v1/rigs/:id/files': ({ session, params, query, raw }, reply) => {
    // A refusal must not take the connection with it.
    const io: ActionIo = { input: raw.iterator({ destroyOnReturn: false }), output: async () => {} };
    return actions.run(session, params.id, { action: 'put_file', ...query }, { signal: callerSignal(reply), io });
  },
  'GET /v1/rigs/:id/files': async ({ session, params, query }, reply) => {
    const { raw } = reply;
    const announce: ActionIo['announce'] = (file) => {
      if (reply.endWithToken().aborted) return;
      reply.hijack();
      raw.writeHead(200, {
        'content-type': 'application/octet-stream',
        'x-content-type-options': 'nosniff',
        'rigyard-mode': (file.mode & 0o777).toString(8),
      });
    };
    const output: ActionIo['output'] = async (_channel, bytes, signal) => {
      reply.endWithToken().throwIfAborted();
      if (!raw.write(bytes)) await once(raw, 'drain', { signal });
    };
    try {
      const options = { signal: callerSignal(reply), io: { input: noInput(), announce, output } };
      await actions.run(session, params.id, { action: 'get_file', ...query }, options);
      reply.endWithToken().throwIfAborted();
      raw.end();
    } catch (error) {
      if (!raw.headersSent) throw error;
      // A broken connection is the only way left to say that the file is not whole.
      raw.destroy();
    }
  },
});
