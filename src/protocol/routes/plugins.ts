import { z } from 'zod';
import { pluginList, slashRequest } from '../plugins.js';
import { tagged } from './route.js';

export const PLUGIN_ROUTES = tagged('plugins', {
  'GET /v1/plugins': {
    needs: 'token',
    summary: 'List what each plugin provides. Admins also get its faults and usage',
    reply: pluginList,
  },
  'POST /v1/reload': {
    needs: 'reload',
    summary: 'Load the settings and plugins again, unless they fail their check. Rigs keep running. Owner only',
    reply: z.object({ plugins: z.array(z.string()) }),
  },
  // Each command declares the role that it takes.
  'POST /v1/commands/:name': {
    needs: 'token',
    summary: "Run a plugin's slash command",
    body: slashRequest,
    reply: z.object({ text: z.string() }),
    atReload: 'plugin',
  },
});
