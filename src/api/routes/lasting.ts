import type { LASTING_ROUTES } from '../../protocol/routes/lasting.js';
import type { Service } from '../../service/start-service.js';
import { callerSignal, withWatchUrl } from '../context.js';
import type { Handlers } from '../handlers.js';

export const lastingHandlers = ({ lasting }: Service): Handlers<typeof LASTING_ROUTES> => ({
  'PUT /v1/rigs/:id/lasting': async (request, reply) =>
    withWatchUrl(request, await lasting.make(request.caller, request.params.id, callerSignal(reply))),
  'POST /v1/rigs/:id/hibernate': async (request, reply) =>
    withWatchUrl(request, await lasting.hibernate(request.caller, request.params.id, callerSignal(reply))),
});
