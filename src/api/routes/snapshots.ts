import type { SNAPSHOT_ROUTES } from '../../protocol/routes/snapshots.js';
import type { Service } from '../../service/start-service.js';
import { callerSignal, withWatchUrl } from '../context.js';
import type { Handlers } from '../handlers.js';

export const snapshotHandlers = ({ forks, family, checkpoints }: Service): Handlers<typeof SNAPSHOT_ROUTES> => ({
  'POST /v1/rigs/:id/fork': async (request, reply) => {
    const { caller, params, body } = request;
    const { rigs, text } = await forks.fork(caller, params.id, body, { signal: callerSignal(reply) });
    return { rigs: rigs.map((rig) => withWatchUrl(request, rig)), text };
  },
  'POST /v1/rigs/:id/checkpoints': ({ caller, params, body }, reply) =>
    forks.checkpoint(caller, params.id, body.name, { signal: callerSignal(reply) }),
  'POST /v1/rigs/:id/rewind': async (request, reply) => {
    const { caller, params, body } = request;
    const { rig, ...rewound } = await forks.rewind(caller, params.id, body, { signal: callerSignal(reply) });
    return { ...withWatchUrl(request, rig), ...rewound };
  },
  'POST /v1/rigs/:id/promote': async (request, reply) => {
    const { caller, params, body } = request;
    const { rig, ...promoted } = await forks.promote(caller, params.id, body, { signal: callerSignal(reply) });
    return { ...withWatchUrl(request, rig), ...promoted };
  },
  'GET /v1/rigs/:id/family': async ({ caller, params }) => ({ rigs: await family(caller, params.id) }),

  'GET /v1/checkpoints': async ({ caller, query }) => ({
    checkpoints: await checkpoints.list(caller, query.rig, query.automatic),
  }),
  'DELETE /v1/checkpoints/:id': ({ caller, params }) => checkpoints.remove(caller, params.id),
  'PUT /v1/checkpoints/:id/keep': ({ caller, params, body }) => checkpoints.keep(caller, params.id, body.expires_in),
  'POST /v1/checkpoints/:id/open': async (request, reply) => {
    const { caller, params, body } = request;
    return withWatchUrl(request, await checkpoints.open(caller, params.id, body, { signal: callerSignal(reply) }));
  },
  'PUT /v1/checkpoints/:id/starting-point': ({ caller, params }) =>
    checkpoints.setStartingPoint(caller, params.id, true),
  'DELETE /v1/checkpoints/:id/starting-point': ({ caller, params }) =>
    checkpoints.setStartingPoint(caller, params.id, false),
});
