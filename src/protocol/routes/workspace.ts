import { z } from 'zod';
import { clipboardChoices, clipboardRequest } from '../clipboard.js';
import { secretInfo } from '../credentials.js';
import { secretName, secretRequest } from '../requests.js';
import { inWorkspace, tagged } from './route.js';

const secrets = z.object({ secrets: z.array(secretInfo) });
const oneSecret = { params: { name: secretName }, query: inWorkspace, reply: secretInfo };

export const WORKSPACE_ROUTES = {
  ...tagged('credentials', {
    'GET /v1/secrets': {
      needs: 'token',
      summary: "List a workspace's secrets, without their values",
      query: inWorkspace,
      reply: secrets,
    },
    'PUT /v1/secrets/:name': {
      needs: 'set_secrets',
      summary: 'Set a secret, and the hosts that it may be sent to. Admins only',
      body: secretRequest,
      ...oneSecret,
    },
    'DELETE /v1/secrets/:name': { needs: 'set_secrets', summary: 'Remove a secret. Admins only', ...oneSecret },
    'GET /v1/rigs/:id/secrets': {
      needs: 'watch',
      summary: "List a rig's secrets, its workspace's included, without their values",
      reply: secrets,
    },
    'PUT /v1/rigs/:id/secrets/:name': {
      needs: 'set_rig_secrets',
      summary: 'Set a secret for one rig and its forks, until they end. For the person who opened it',
      params: oneSecret.params,
      body: secretRequest,
      reply: secretInfo,
    },
    'DELETE /v1/rigs/:id/secrets/:name': {
      needs: 'set_rig_secrets',
      summary: "Remove a rig's own secret. For the person who opened it",
      params: oneSecret.params,
      reply: secretInfo,
    },
  }),

  ...tagged('people', {
    'GET /v1/me/clipboard': {
      needs: 'use_clipboard',
      summary: "Get a person's permissions for pasting into rigs and copying out of them",
      reply: clipboardChoices,
    },
    'PUT /v1/me/clipboard': {
      needs: 'use_clipboard',
      summary: "Change a person's permission for pasting, for copying, or for both",
      body: clipboardRequest,
      reply: clipboardChoices,
    },
  }),
};
