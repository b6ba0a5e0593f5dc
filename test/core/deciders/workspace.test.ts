import { describe } from 'vitest';
import { accessDeciders } from '../../../src/actors/access/decide.js';
import { OWNER } from '../../../src/actors/access/owner.js';
import { clusterDeciders } from '../../../src/actors/cluster/decide.js';
import { imageDeciders } from '../../../src/actors/images/decide.js';
import { workspaceOwnDeciders } from '../../../src/actors/workspace/decide.js';
import { LIMITS } from '../../../src/protocol/limits.js';
import { ADA, ADMIN, AGENT, BOB, MINUTE } from '../../support/stand-in-core.js';
import { event, specifyAccess, specifyWorkspace } from './specification.js';

describe('secrets, clipboards and the server', () => {
  const secret = (name, placeholder = 'new') => ({ name, hosts: ['a.test'], placeholder });
  const FULL = Array.from({ length: LIMITS.secrets }, (_, index) => event('SecretSet', secret(`S${index}`, 'old')));
  specifyWorkspace(workspaceOwnDeciders, [
    ['a secret is set', [], { type: 'SetSecret', secret: secret('A') }, [['SecretSet', { placeholder: 'new' }]]],
    [
      'a new value keeps the placeholder',
      FULL,
      { type: 'SetSecret', secret: secret('S0') },
      [['SecretSet', { placeholder: 'old' }]],
    ],
    ['a workspace has only so many', FULL, { type: 'SetSecret', secret: secret('A') }, ['!too_large']],
    ['a secret is removed', FULL, { type: 'RemoveSecret', name: 'S0' }, ['SecretRemoved']],
    ['it must exist for that', [], { type: 'RemoveSecret', name: 'S0' }, ['!not_found']],
    [
      'copying is allowed for ten minutes, and the choice for pasting stays',
      [event('ClipboardChosen', { paste: 'never', copy: 'ask', copy_until: null })],
      { type: 'ChooseClipboard', person: 'ada', copy: '10m' },
      [['ClipboardChosen', { paste: 'never', copy_until: '2030-01-01T00:10:00.000Z' }]],
    ],
    [
      'a bridge is recorded',
      [],
      { type: 'RecordBridge', surface: 'ios', sha256: 'f' },
      [['BridgeInstalled', { sha256: 'f' }]],
    ],
    [
      'a reload is recorded',
      [],
      { type: 'RecordReload', plugins: ['mcp'] },
      [['ServerReloaded', { plugins: ['mcp'] }]],
    ],
  ]);
});

describe('images', () => {
  const image = { name: 'a', digest: '1' };
  const CHOSEN = [event('ImageAdded', image), event('ImageChosen', { kind: 'terminal', name: 'a' })];
  const add = (digest) => ({ type: 'AddImage', image: { ...image, digest }, kinds: ['terminal'] });
  const login = { registry: 'r.test', username: 'u' };
  specifyWorkspace(imageDeciders, [
    ['an image is added and chosen', [], add('1'), ['ImageAdded', 'ImageChosen']],
    ['the same pull changes nothing', CHOSEN, add('1'), []],
    ['a tag moves to a new digest', CHOSEN, add('2'), ['ImageAdded']],
    [
      'a kind gets its own image again',
      CHOSEN,
      { type: 'UnsetImage', kind: 'terminal' },
      [['ImageChosen', { name: null }]],
    ],
    ['an image is removed', CHOSEN, { type: 'RemoveImage', name: 'a' }, ['ImageRemoved']],
    ['a workspace logs in', [], { type: 'LogInToRegistry', login }, [['RegistryLoggedIn', login]]],
    ['it logs out', [event('RegistryLoggedIn', login)], { type: 'LogOutOfRegistry', ...login }, ['RegistryLoggedOut']],
    ['it must be logged in for that', [], { type: 'LogOutOfRegistry', ...login }, ['!not_found']],
  ]);
});

describe('the cluster', () => {
  const host = { host_id: 'h', name: 'one' };
  const DRAINED = [event('HostDrained', host)];
  specifyWorkspace(clusterDeciders, [
    ['a host is drained', [], { type: 'SetDraining', host, on: true }, ['HostDrained']],
    ['it is drained once', DRAINED, { type: 'SetDraining', host, on: true }, []],
    ['it resumes', DRAINED, { type: 'SetDraining', host, on: false }, ['HostResumed']],
    ['a lost host is recorded', [], { type: 'RecordLostHost', host }, [['HostLost', host]]],
  ]);
});

describe('access', () => {
  const hashOf = (id) => `hash of ${id}`;
  const issued = (id, principal, parent_id = null) =>
    event('TokenIssued', { token_id: id, token_sha256: hashOf(id), principal, expires_at: null, parent_id });
  const identity = { issuer: 'i', subject: 's' };
  const SIGNED_IN = [event('PersonSignedIn', { token_id: 'in', principal: ADA, identity, expires_at: '2031' })];
  const tokenOf = (principal, fields) => ({ ...principal, id: 'in', expires_at: null, ...fields });
  const issue = (caller, request) => ({ type: 'IssueToken', caller, request, id: 'new', hash: 'h' });
  const bot = { name: 'bot', kind: 'agent' };
  const outgrown = (role) => ({
    type: 'RevokeOutgrown',
    identity,
    memberships: [{ workspace: 'default', role }],
    workspace: 'default',
  });
  const signOut = { type: 'SignOut', caller: tokenOf(ADA, { identity }) };
  specifyAccess(accessDeciders, [
    ["the owner's token stays", [issued('o', OWNER)], { type: 'EnsureOwnerToken', newId: 'n', hashOf }, []],
    [
      'a new secret key replaces it',
      [issued('o', OWNER)],
      { type: 'EnsureOwnerToken', newId: 'n', hashOf: String },
      ['TokenRevoked', 'TokenIssued'],
    ],
    [
      "a member's agent ends with the member's token",
      [],
      issue(tokenOf(ADA, { expires_at: '2031' }), bot),
      [['TokenIssued', { parent_id: 'in', expires_at: '2031' }]],
    ],
    ['a member makes no person', [], issue(tokenOf(ADA), { name: 'eve', kind: 'person' }), ['!forbidden']],
    [
      "an agent cannot pass for another person's",
      [issued('b', BOB)],
      issue(tokenOf(ADA), { ...bot, name: 'bot@bob' }),
      ['!invalid'],
    ],
    ['an admin revokes a token', [issued('b', BOB)], { type: 'RevokeToken', caller: ADMIN, id: 'b' }, ['TokenRevoked']],
    ['another member cannot', [issued('b', BOB)], { type: 'RevokeToken', caller: ADA, id: 'b' }, ['!not_found']],
    [
      'a person keeps the name of their first sign-in',
      SIGNED_IN,
      {
        type: 'AdmitPerson',
        person: { identity, claimed: 'new', vouched: true },
        membership: ADA,
        id: 'n',
        lifetimeMs: MINUTE,
      },
      [['PersonSignedIn', { principal: { name: 'ada', role: 'member' }, claimed_name: 'new' }]],
    ],
    ['a sign-in that gives too much is revoked', SIGNED_IN, outgrown('viewer'), ['TokenRevoked']],
    ['one that gives less stays', SIGNED_IN, outgrown('admin'), []],
    [
      'a sign-in is recorded',
      [],
      { type: 'RecordSignIn', caller: tokenOf(ADA), shown: 'link' },
      [['SignedIn', { shown: 'link' }]],
    ],
    ["signing out revokes the provider's sign-in", SIGNED_IN, signOut, ['SignedOut', 'TokenRevoked']],
    ['it does not while an agent needs it', [...SIGNED_IN, issued('a', AGENT, 'in')], signOut, ['SignedOut']],
  ]);
});
