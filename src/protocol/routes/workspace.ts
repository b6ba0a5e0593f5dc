import { z } from 'zod';
import { clipboardChoices, clipboardRequest } from '../clipboard.js';
import { secretInfo } from '../credentials.js';
import { secretName, secretRequest } from '../requests.js';
import { inWorkspace, tagged } from './route.js';

const oneSecret = { params: { name: secretName }, query: inWorkspace, reply: secretInfo };

export const WORKSPACE_ROUTES = {
  ...tagged('credentials', {
    'GET /v1/secrets': {
      needs: 'token',
      summary: "List a workspace's secrets, without their values",
      query: inWorkspace,
      reply: z.object({ secrets: z.array(secretInfo) }),
    },
    'PUT /v1/secrets/:name': {
      needs: 'set_secrets',
      summary: 'Set a secret, and the hosts that it may be sent to. Admins only',
      body: secretRequest,
      ...oneSecret,
    },
    'DELETE /v1/secrets/:name': { needs: 'set_secrets', summary: 'Remove a secret. Admins only', ...oneSecret },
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
