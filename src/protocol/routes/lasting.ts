import { rigInfo } from '../rig.js';
import { tagged } from './route.js';

export const LASTING_ROUTES = tagged('rigs', {
  'PUT /v1/rigs/:id/lasting': {
    needs: 'make_lasting',
    summary: 'Make a rig lasting, and set its lifetime. A repeat changes nothing',
    reply: rigInfo,
  },
  'POST /v1/rigs/:id/hibernate': {
    needs: 'change_rigs',
    summary:
      'Save a lasting rig to disk, and end its machine. Its running actions are cancelled. Replies when that is done',
    reply: rigInfo,
  },
});
