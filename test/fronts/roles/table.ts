import { readdirSync } from 'node:fs';
import { packageFile } from '../../../src/adapters/host/package-files.js';
import { terminal } from '../../../src/surfaces/terminal/terminal.js';
import * as who from './callers.js';

const { OWNER, KEEPERS, REPLAYERS, ACTING_PEOPLE, ACTORS, WATCHERS, WORKSPACE, OUTSIDERS } = who;
const { ANY_ADMIN, ANY_PERSON, ANY_TOKEN, ANYONE } = who;

const rig = { given: 'rig' };
const listed = { given: 'rig', shows: '{id}' };
const theirs = { query: 'workspace=default' };
const exec = { action: 'exec', command: 'true' };
const read = { action: 'read_file', path: 'a' };
const allow = { allow: ['a.test'] };
const noProvider = { shows: 'no identity provider' };
const tool = (name, input) => ({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: input } });
const ANY_ACTOR = [...ACTORS, 'othersAgent', ...OUTSIDERS];
const ANY_ACTING_PERSON = [...ACTING_PEOPLE, ...OUTSIDERS];

/**
 * A route, exactly who is served by it, and a request that serves them. `given` names what is made first. With `shows`,
 * a caller counts as served if the reply has that text. With `frames`, it is a WebSocket, which is sent those.
 */
export const TABLE = [
  ['GET /', ANYONE],
  ['GET /console', ANYONE],
  ['GET /console/*', ANYONE],
  ['GET /console/assets/:name', ANYONE, { name: readdirSync(packageFile('dist/console/assets'))[0] }],
  ['GET /openapi.json', ANYONE],
  ['GET /healthz', ANYONE],
  ['GET /readyz', ANYONE],
  ['GET /v1/sign-in/provider', ANYONE],
  ['POST /v1/sign-in/start', ANYONE, noProvider],
  ['POST /v1/sign-in/finish', ANYONE, { ...noProvider, body: { attempt: '', answer: '' } }],
  ['POST /v1/sign-in/choose', ANYONE, { body: { choice: '', workspace: 'default' }, shows: 'used or expired' }],
  ['POST /peer/:name', [], { name: 'offers', body: {}, refusal: 404 }],

  ['POST /v1/rigs', ANY_ACTOR, { body: { surface: 'terminal' } }],
  ['POST /v1/rigs', ACTORS, { ...listed, body: { surface: 'terminal', conversation: 'mine', slot: '{slot}' } }],
  ['GET /v1/rigs', WATCHERS, listed],
  ['GET /v1/rigs/:id', WATCHERS, rig],
  ['GET /v1/rigs/:id', WATCHERS, { ...rig, query: 'version=1' }],
  ['GET /v1/rigs/:id', WATCHERS, { ...rig, query: 'newer_than=1' }],
  ['DELETE /v1/rigs/:id', ACTORS, rig],
  ['POST /v1/rigs/:id/park', ACTORS, rig],
  ['POST /v1/rigs/:id/control', ACTING_PEOPLE, rig],
  ['DELETE /v1/rigs/:id/control', REPLAYERS, { given: 'heldRig', refusal: 409 }],
  ['POST /v1/rigs/:id/actions', ACTORS, { ...rig, body: exec }],
  ['POST /v1/rigs/:id/actions', ACTORS, { ...rig, body: read }],
  ['POST /v1/rigs/:id/actions', WATCHERS, { ...rig, body: { action: 'pty_screen' } }],
  ['POST /v1/rigs/:id/actions', ['member'], { given: 'heldRig', body: exec, refusal: 409 }],
  ['GET /v1/rigs/:id/actions', ACTORS, { ...rig, frames: [exec] }],
  ['DELETE /v1/rigs/:id/actions/:action_id', ACTORS, { given: 'action' }],
  ['PUT /v1/rigs/:id/files', ACTORS, { ...rig, query: 'path=a', body: 'text' }],
  ['GET /v1/rigs/:id/files', ACTORS, { ...rig, query: 'path=a' }],
  ...['terminal', 'view'].flatMap((view) => [
    [`GET /v1/rigs/:id/${view}`, WATCHERS, { ...rig, frames: [] }],
    [`GET /v1/rigs/:id/${view}`, ACTORS, { ...rig, frames: [Buffer.from('typed')] }],
  ]),

  ['GET /v1/rigs/:id/egress', WATCHERS, rig],
  ['PUT /v1/rigs/:id/egress', ACTING_PEOPLE, { ...rig, body: allow }],
  ['GET /v1/egress', WORKSPACE, theirs],
  ['GET /v1/egress', [...WATCHERS, 'othersAgent'], { query: 'workspace=default&conversation=mine' }],
  ['PUT /v1/egress', KEEPERS, { ...theirs, body: allow }],
  ['PUT /v1/egress', ACTING_PEOPLE, { query: 'workspace=default&conversation=mine', body: allow }],
  ['GET /v1/asks', WATCHERS, { given: 'ask', shows: '{ask}' }],
  ['POST /v1/rigs/:id/asks', ACTORS, { ...rig, body: { question: 'Which?' } }],
  ['GET /v1/rigs/:id/asks/:ask', WATCHERS, { given: 'ask' }],
  ['POST /v1/rigs/:id/asks/:ask/answer', ACTING_PEOPLE, { given: 'ask', body: { answer: 'That' } }],
  ['GET /v1/rigs/:id/ports', WATCHERS, rig],
  ['PUT /v1/rigs/:id/ports/:port', ACTING_PEOPLE, { ...rig, port: 8000 }],
  ['DELETE /v1/rigs/:id/ports/:port', ACTING_PEOPLE, { ...rig, port: 8000 }],
  ['GET /v1/dev-ca', ANY_TOKEN],

  ['GET /v1/secrets', WORKSPACE, theirs],
  ['PUT /v1/secrets/:name', KEEPERS, { ...theirs, name: 'KEY', body: { value: 'value', hosts: ['a.test'] } }],
  ['DELETE /v1/secrets/:name', KEEPERS, { ...theirs, given: 'secret' }],
  ['GET /v1/forges', ['member'], { given: 'forges', shows: '"person":"member"' }],
  ['PUT /v1/forges/:forge', ANY_ACTING_PERSON, { forge: 'forge.test', body: { token: 'token' } }],
  ['DELETE /v1/forges/:forge', ANY_ACTING_PERSON, { given: 'forges' }],

  ['GET /v1/rigs/:id/events', WATCHERS, rig],
  ['GET /v1/events/head', ANY_TOKEN],
  ['GET /v1/events', WATCHERS, { given: 'rigsInTurn', query: 'after={cursor}', frames: [], shows: '{id}' }],
  ['GET /v1/audit', ANY_ADMIN, { query: 'limit=1' }],
  ['GET /v1/audit', [...KEEPERS, 'adminAgent'], { ...listed, query: 'rig={id}' }],
  ['GET /v1/audit', [...KEEPERS, 'adminAgent'], { ...listed, query: 'rig={id}&workspace=default&format=csv' }],
  ['POST /v1/audit/verify', ANY_ADMIN],
  ['GET /v1/replays', WATCHERS, { ...listed, query: 'limit=1' }],
  ['GET /v1/replays/:id', WATCHERS, rig],
  ['GET /v1/rigs/:id/recording', REPLAYERS, rig],
  ['PUT /v1/rigs/:id/recording', REPLAYERS, { ...rig, body: { paused: true } }],
  ['GET /v1/rigs/:id/recording/moment', REPLAYERS, { ...rig, query: 'at=2030-01-01T00:00:00Z' }],
  ['GET /v1/rigs/:id/recording/search', REPLAYERS, { ...rig, query: 'text=a' }],
  ['GET /v1/rigs/:id/recording/live', REPLAYERS, { ...rig, frames: [] }],
  ['GET /v1/export', REPLAYERS, { ...rig, query: 'format=jsonl&rig={id}' }],

  ['GET /v1/rescues', REPLAYERS, { given: 'rescue', shows: '{id}' }],
  ['GET /v1/rescues/:id/archive', REPLAYERS, { given: 'rescue' }],
  ['POST /v1/rescues/:id/carried', REPLAYERS, { given: 'rescue', body: { whole: true, applied: false } }],
  ['DELETE /v1/rescues/:id', REPLAYERS, { given: 'rescue' }],

  ['GET /v1/me', ANY_TOKEN],
  ['POST /v1/tokens', KEEPERS, { body: { name: 'new', kind: 'person', workspace: 'default', conversation: 'mine' } }],
  ['GET /v1/tokens', REPLAYERS, { given: 'token', shows: '{id}' }],
  ['DELETE /v1/tokens/:id', REPLAYERS, { given: 'token' }],
  ['POST /v1/tickets', ANY_TOKEN],
  ['POST /v1/sign-in-links', ANY_PERSON],
  ['POST /v1/sign-in', ANY_PERSON],
  ['DELETE /v1/sign-in', ANY_PERSON, { signedIn: true, refusal: 400 }],
  ['GET /v1/me/clipboard', ANY_PERSON],
  ['PUT /v1/me/clipboard', ANY_PERSON, { body: { paste: 'never' } }],

  ['GET /v1/offers', ANY_TOKEN],
  ['PUT /v1/bridges/:surface', [...KEEPERS, 'otherWorkspace'], { surface: 'ios', body: { sha256: '0'.repeat(64) } }],
  ['GET /v1/server', ANY_ADMIN],
  ['GET /v1/usage', ANY_ADMIN],
  ['GET /metrics', ANY_ADMIN],
  ['GET /v1/quotas', WORKSPACE, theirs],
  ['PUT /v1/quotas/:name', KEEPERS, { ...theirs, name: 'someone', body: { rigs: 1 } }],
  ['DELETE /v1/quotas/:name', KEEPERS, { ...theirs, given: 'quota' }],
  ['GET /v1/hosts', ANY_ADMIN],
  ['PUT /v1/hosts/:host/drain', OWNER, { host: 'here' }],
  ['DELETE /v1/hosts/:host/drain', OWNER, { host: 'here' }],

  ['POST /v1/rigs/:id/fork', ACTORS, rig],
  ['POST /v1/rigs/:id/checkpoints', ACTORS, rig],
  ['POST /v1/rigs/:id/rewind', ACTORS, { given: 'savedRig' }],
  ['GET /v1/rigs/:id/family', WATCHERS, rig],
  ['GET /v1/rescues', REPLAYERS, { given: 'rescue', shows: '{id}' }],
  ['GET /v1/rescues/:id/archive', REPLAYERS, { given: 'rescue' }],
  ['POST /v1/rescues/:id/carried', REPLAYERS, { given: 'rescue', body: { whole: true, applied: false } }],
  ['DELETE /v1/rescues/:id', REPLAYERS, { given: 'rescue' }],
  ['GET /v1/checkpoints', WATCHERS, { given: 'checkpoint', shows: '{id}' }],
  ['DELETE /v1/checkpoints/:id', ACTORS, { given: 'checkpoint' }],
  ['DELETE /v1/checkpoints/:id', REPLAYERS, { given: 'kept' }],
  ['PUT /v1/checkpoints/:id/keep', ACTING_PEOPLE, { given: 'checkpoint' }],
  ['PUT /v1/checkpoints/:id/keep', REPLAYERS, { given: 'kept' }],
  ['POST /v1/checkpoints/:id/open', ACTORS, { given: 'kept' }],
  ['PUT /v1/checkpoints/:id/starting-point', KEEPERS, { given: 'kept' }],
  ['DELETE /v1/checkpoints/:id/starting-point', KEEPERS, { given: 'kept' }],

  ['GET /v1/images', WORKSPACE, theirs],
  ['POST /v1/images', KEEPERS, { query: 'workspace=default&wait=true', body: { image: 'registry.test/app:1' } }],
  ['GET /v1/images/tasks/:id', KEEPERS, { ...theirs, given: 'image' }],
  ['DELETE /v1/images', KEEPERS, { given: 'image', query: 'workspace=default&image=registry.test/app:1' }],
  ['DELETE /v1/images/for/:kind', KEEPERS, { ...theirs, kind: 'terminal' }],
  ['POST /v1/images/prune', OWNER],
  ['PUT /v1/images/desktop', OWNER, { query: 'wait=true', body: 'a disk' }],
  ['PUT /v1/registries/:registry', KEEPERS, { ...theirs, registry: 'a.test', body: { username: 'u', password: 'p' } }],
  ['DELETE /v1/registries/:registry', KEEPERS, { ...theirs, given: 'registry' }],

  ['GET /v1/plugins', ANY_TOKEN],
  ['POST /v1/reload', OWNER],
  ['POST /v1/commands/:name', ANY_ACTOR, { name: 'probe', body: { text: '' } }],
  ['GET /v1/plugins/probe/usual', ANY_TOKEN],
  ['POST /v1/plugins/probe/usual', ANY_ACTOR],
  ['GET /v1/plugins/probe/admin', ANY_ADMIN],
  ['GET /v1/plugins/probe/owner', OWNER],
  ['GET /v1/plugins/mcp/tools', ANY_TOKEN],
  ['POST /v1/plugins/mcp/check', ANY_TOKEN, { body: { surface: 'terminal', request: exec } }],
  ['POST /mcp', ANY_ACTOR, { body: tool(terminal.tool.name, exec), shows: 'Done.' }],
  ['POST /mcp', WATCHERS, { ...listed, body: tool('rig_list', { conversation: 'mine' }) }],
  ...['GET', 'PUT', 'DELETE'].map((method) => [`${method} /mcp`, ANY_TOKEN, { shows: 'jsonrpc' }]),
];
