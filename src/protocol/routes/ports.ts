import { z } from 'zod';
import { port } from '../fields.js';
import { portInfo } from '../ports.js';
import { forwardRequest } from '../requests.js';
import { tagged } from './route.js';

const allPorts = z.object({ ports: z.array(portInfo) });
const onePort = { needs: 'share_ports', params: { port }, reply: allPorts } as const;

export const PORT_ROUTES = tagged('ports', {
  'GET /v1/rigs/:id/ports': { needs: 'watch', summary: "List a rig's listening and forwarded ports", reply: allPorts },
  'PUT /v1/rigs/:id/ports/:port': {
    ...onePort,
    summary: 'Forward a port until the rig closes, and optionally share or name it. People only',
    body: forwardRequest,
  },
  'DELETE /v1/rigs/:id/ports/:port': { ...onePort, summary: 'Stop forwarding a port. People only' },
  'GET /v1/dev-ca': {
    needs: 'token',
    summary: 'Get the certificate of the CA for named ports, in PEM',
    reply: z.object({ certificate: z.string() }),
  },
});
