import type { PORT_ROUTES } from '../../protocol/routes/ports.js';
import type { Service } from '../../service/start-service.js';
import type { Handlers } from '../handlers.js';

export const portHandlers = (service: Service): Handlers<typeof PORT_ROUTES> => ({
  'GET /v1/rigs/:id/ports': async ({ caller, params }) => ({ ports: await service.forwarding.list(caller, params.id) }),
  'PUT /v1/rigs/:id/ports/:port': async ({ caller, params, body }) => ({
    ports: await service.forwarding.forward(caller, params.id, params.port, body),
  }),
  'DELETE /v1/rigs/:id/ports/:port': async ({ caller, params }) => ({
    ports: await service.forwarding.release(caller, params.id, params.port),
  }),
  'GET /v1/dev-ca': async () => ({ certificate: await service.devCertificate() }),
});
