import { z } from 'zod';
import { port } from '../../protocol/fields.js';
import { portInfo } from '../../protocol/ports.js';
import { forwardRequest } from '../../protocol/requests.js';
import type { Service } from '../../service/service.js';
import { type App, rigParams } from '../context.js';

const tags = ['ports'];
const response = { 200: z.object({ ports: z.array(portInfo) }) };
const onePort = { tags, params: rigParams.extend({ port }), response };

export function portRoutes(app: App, service: Service): void {
  const { forwarding } = service;

  app.get(
    '/v1/rigs/:id/ports',
    { schema: { tags, summary: "List a rig's listening and forwarded ports", params: rigParams, response } },
    async ({ caller, params }) => ({ ports: await forwarding.list(caller, params.id) }),
  );

  app.put(
    '/v1/rigs/:id/ports/:port',
    {
      schema: {
        ...onePort,
        summary: 'Forward a port for as long as the rig lasts, and share or name it. For a person',
        body: forwardRequest,
      },
    },
    async ({ caller, params, body }) => ({ ports: await forwarding.forward(caller, params.id, params.port, body) }),
  );

  app.delete(
    '/v1/rigs/:id/ports/:port',
    { schema: { ...onePort, summary: 'Stop forwarding a port. For a person' } },
    async ({ caller, params }) => ({ ports: await forwarding.release(caller, params.id, params.port) }),
  );

  app.get(
    '/v1/dev-ca',
    {
      schema: {
        tags,
        summary: 'The certificate of the CA behind named ports, in PEM',
        response: { 200: z.object({ certificate: z.string() }) },
      },
    },
    async () => ({ certificate: await service.devCertificate() }),
  );
}
