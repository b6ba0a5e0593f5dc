import type { RouteTable } from './route.js';

/** The console's files, and the description of the API. */
export const PAGE_ROUTES = {
  'GET /': { needs: 'nothing' },
  'GET /console': { needs: 'nothing' },
  'GET /console/*': { needs: 'nothing' },
  'GET /console/assets/:name': { needs: 'nothing' },
  'GET /openapi.json': { needs: 'nothing' },
} satisfies RouteTable;
