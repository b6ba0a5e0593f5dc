import { readdirSync } from 'node:fs';
import { packageFile } from '../../../src/adapters/host/package-files.js';
import { viewRoute } from '../../../src/protocol/routes/rig.js';
import { terminal } from '../../../src/surfaces/terminal/terminal.js';
import { IN_CONVERSATION, IN_WORKSPACE, OPENER_AND_ADMINS } from './callers.js';

const inConversation = (given) => ({ given, among: IN_CONVERSATION });
const ofOpener = (given) => ({ given, among: OPENER_AND_ADMINS });
export const rig = inConversation('rig');
const listed = { ...rig, shows: '{id}' };
const theirs = { query: 'workspace=default', among: IN_WORKSPACE };
const ofConversation = { query: 'workspace=default&conversation=mine', among: [...IN_CONVERSATION, 'othersAgent'] };
const exec = { action: 'exec', command: 'true' };
const add = { add: ['a.test'] };
const allow = { allow: ['a.test'] };
const noProvider = { shows: 'no identity provider' };
const tool = (name, input) => ({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: input } });

/**
 * Requests for the routes that a bare one does not exercise. A request must serve exactly the callers who have the right
 * that its route declares, and are `among` those who can reach what it is about.
 *
 * - `given` names what is made first.
 * - `needs` is for a request that takes more than its route's right, and for a route of a surface or a plugin.
 * - With `shows`, a caller counts as served if the reply has that text.
 * - With `frames`, it is a WebSocket, which is sent those.
 */
export const SAMPLES = [
  ['GET /console/assets/:name', { name: readdirSync(packageFile('dist/console/assets'))[0] }],
  ['POST /v1/sign-in/start', noProvider],
  ['POST /v1/sign-in/finish', { ...noProvider, body: { attempt: '', answer: '' } }],
  ['POST /v1/sign-in/choose', { body: { choice: '', workspace: 'default' }, shows: 'used or expired' }],
  ['POST /peer/:name', { among: [], name: 'offers', body: {}, refusal: 404 }],

  ['POST /v1/rigs', { body: { surface: 'terminal' } }],
  ['POST /v1/rigs', { ...listed, body: { surface: 'terminal', conversation: 'mine', slot: '{slot}' } }],
  ['GET /v1/rigs', listed],
  ['GET /v1/rigs/:id', rig],
  ['GET /v1/rigs/:id', { ...rig, query: 'version=1' }],
  ['GET /v1/rigs/:id', { ...rig, query: 'newer_than=1' }],
  ['DELETE /v1/rigs/:id/control', { ...ofOpener('heldRig'), refusal: 409 }],
  ['POST /v1/rigs/:id/actions', { ...rig, body: { action: 'pty_screen' } }],
  ['POST /v1/rigs/:id/actions', { ...rig, needs: 'change_rigs', body: exec }],
  ['POST /v1/rigs/:id/actions', { ...rig, needs: 'read_files', body: { action: 'read_file', path: 'a' } }],
  ['POST /v1/rigs/:id/actions', { given: 'heldRig', among: ['member'], body: exec, refusal: 409 }],
  ['GET /v1/rigs/:id/actions', { ...rig, needs: 'change_rigs', frames: [exec] }],
  ['DELETE /v1/rigs/:id/actions/:action_id', inConversation('action')],
  ['PUT /v1/rigs/:id/files', { ...rig, query: 'path=a', body: 'text' }],
  ['GET /v1/rigs/:id/files', { ...rig, query: 'path=a' }],
  ...['terminal', 'view'].flatMap((view) => [
    [`GET /v1/rigs/:id/${view}`, { ...rig, needs: viewRoute(view, {}).needs, frames: [] }],
    [`GET /v1/rigs/:id/${view}`, { ...rig, needs: 'change_rigs', frames: [Buffer.from('typed')] }],
  ]),

  ['PUT /v1/rigs/:id/egress', { ...rig, body: allow }],
  ['POST /v1/rigs/:id/egress', { ...rig, body: add }],
  ['GET /v1/egress', theirs],
  ['GET /v1/egress', ofConversation],
  ['PUT /v1/egress', { ...theirs, needs: 'set_workspace_rules', body: allow }],
  ['PUT /v1/egress', { ...ofConversation, body: allow }],
  ['POST /v1/egress', { ...theirs, needs: 'set_workspace_rules', body: add }],
  ['POST /v1/egress', { ...ofConversation, body: add }],
  ['GET /v1/asks', { ...inConversation('ask'), shows: '{ask}' }],
  ['POST /v1/rigs/:id/asks', { ...rig, body: { question: 'Which?' } }],
  ['GET /v1/rigs/:id/asks/:ask', inConversation('ask')],
  ['POST /v1/rigs/:id/asks/:ask/answer', { ...inConversation('ask'), body: { answer: 'That' } }],
  ['PUT /v1/rigs/:id/ports/:port', { ...rig, port: 8000 }],
  ['DELETE /v1/rigs/:id/ports/:port', { ...rig, port: 8000 }],

  ['GET /v1/secrets', theirs],
  ['PUT /v1/secrets/:name', { ...theirs, name: 'KEY', body: { value: 'value', hosts: ['a.test'] } }],
  ['DELETE /v1/secrets/:name', { ...theirs, given: 'secret' }],
  ['GET /v1/rigs/:id/secrets', rig],
  [
    'PUT /v1/rigs/:id/secrets/:name',
    { given: 'rig', among: ['member'], name: 'KEY', body: { value: 'value', hosts: ['a.test'] } },
  ],
  ['DELETE /v1/rigs/:id/secrets/:name', { given: 'rigSecret', among: ['member'] }],
  ['GET /v1/forges', { given: 'forges', among: ['member'], shows: '"person":"member"' }],
  ['PUT /v1/forges/:forge', { forge: 'forge.test', body: { token: 'token' } }],
  ['DELETE /v1/forges/:forge', { given: 'forges' }],

  ['GET /v1/events', { ...inConversation('rigsInTurn'), query: 'after={cursor}', frames: [], shows: '{id}' }],
  ['GET /v1/audit', { query: 'limit=1' }],
  ['GET /v1/audit', { ...listed, query: 'rig={id}' }],
  ['GET /v1/audit', { ...listed, query: 'rig={id}&workspace=default&format=csv' }],
  ['GET /v1/replays', { ...listed, query: 'limit=1' }],
  ['GET /v1/replays/:id', rig],
  ['GET /v1/rigs/:id/recording', ofOpener('rig')],
  ['PUT /v1/rigs/:id/recording', { ...ofOpener('rig'), body: { paused: true } }],
  ['GET /v1/rigs/:id/recording/moment', { ...ofOpener('rig'), query: 'at=2030-01-01T00:00:00Z' }],
  ['GET /v1/rigs/:id/recording/search', { ...ofOpener('rig'), query: 'text=a' }],
  ['GET /v1/rigs/:id/recording/live', { ...ofOpener('rig'), frames: [] }],
  ['GET /v1/export', { ...ofOpener('rig'), query: 'format=jsonl&rig={id}' }],

  ['GET /v1/rescues', { ...ofOpener('rescue'), shows: '{id}' }],
  ['GET /v1/rescues/:id/archive', ofOpener('rescue')],
  ['POST /v1/rescues/:id/carried', { ...ofOpener('rescue'), body: { whole: true, applied: false } }],
  ['DELETE /v1/rescues/:id', ofOpener('rescue')],

  ['POST /v1/tokens', { given: 'agentName', body: { name: '{agent}', kind: 'agent' } }],
  [
    'POST /v1/tokens',
    {
      needs: 'make_tokens',
      among: IN_CONVERSATION,
      body: { name: 'new', kind: 'person', workspace: 'default', conversation: 'mine' },
    },
  ],
  ['GET /v1/tokens', { ...ofOpener('token'), shows: '{id}' }],
  ['DELETE /v1/tokens/:id', ofOpener('token')],
  ['POST /v1/sign-in', { needs: 'use_console' }],
  ['DELETE /v1/sign-in', { signedIn: true, refusal: 400 }],
  ['PUT /v1/me/clipboard', { body: { paste: 'never' } }],

  ['PUT /v1/bridges/:surface', { surface: 'ios', body: { sha256: '0'.repeat(64) } }],
  ['GET /v1/quotas', theirs],
  ['PUT /v1/quotas/:name', { ...theirs, name: 'someone', body: { rigs: 1 } }],
  ['DELETE /v1/quotas/:name', { ...theirs, given: 'quota' }],
  ['PUT /v1/hosts/:host/drain', { host: 'here' }],
  ['DELETE /v1/hosts/:host/drain', { host: 'here' }],

  ['POST /v1/rigs/:id/promote', inConversation('fork')],
  ['POST /v1/rigs/:id/hibernate', inConversation('lastingRig')],
  ['POST /v1/rigs/:id/rewind', inConversation('savedRig')],
  ['GET /v1/checkpoints', { ...inConversation('checkpoint'), shows: '{id}' }],
  ['DELETE /v1/checkpoints/:id', inConversation('checkpoint')],
  ['DELETE /v1/checkpoints/:id', ofOpener('kept')],
  ['PUT /v1/checkpoints/:id/keep', inConversation('checkpoint')],
  ['PUT /v1/checkpoints/:id/keep', ofOpener('kept')],
  ['POST /v1/checkpoints/:id/open', inConversation('kept')],
  ['PUT /v1/checkpoints/:id/starting-point', inConversation('kept')],
  ['DELETE /v1/checkpoints/:id/starting-point', inConversation('kept')],

  ['GET /v1/images', theirs],
  ['POST /v1/images', { ...theirs, query: 'workspace=default&wait=true', body: { image: 'registry.test/app:1' } }],
  ['GET /v1/images/tasks/:id', { ...theirs, given: 'image' }],
  ['DELETE /v1/images', { ...theirs, given: 'image', query: 'workspace=default&image=registry.test/app:1' }],
  ['DELETE /v1/images/for/:kind', { ...theirs, kind: 'terminal' }],
  ['PUT /v1/images/desktop', { query: 'wait=true', body: 'a disk' }],
  ['PUT /v1/registries/:registry', { ...theirs, registry: 'a.test', body: { username: 'u', password: 'p' } }],
  ['DELETE /v1/registries/:registry', { ...theirs, given: 'registry' }],

  // A plugin declares a role, so each of these names a right that all of that role have.
  ['POST /v1/commands/:name', { needs: 'change_rigs', name: 'probe', body: { text: '' } }],
  ['GET /v1/plugins/probe/usual', { needs: 'token' }],
  ['POST /v1/plugins/probe/usual', { needs: 'change_rigs' }],
  ['GET /v1/plugins/probe/admin', { needs: 'see_server' }],
  ['GET /v1/plugins/probe/owner', { needs: 'all_workspaces' }],
  ['GET /v1/plugins/mcp/tools', { needs: 'token' }],
  ['POST /v1/plugins/mcp/check', { needs: 'token', body: { surface: 'terminal', request: exec } }],
  ['POST /mcp', { needs: 'change_rigs', body: tool(terminal.tool.name, exec), shows: 'Done.' }],
  ['POST /mcp', { ...listed, needs: 'watch', body: tool('rig_list', { conversation: 'mine' }) }],
  ...['GET', 'PUT', 'DELETE'].map((method) => [`${method} /mcp`, { needs: 'token', shows: 'jsonrpc' }]),
];
