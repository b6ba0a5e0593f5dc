import { expect, test } from 'vitest';
import { decideAccess } from '../../../src/actors/access/decide.js';
import { evolveAccess, NO_TOKENS } from '../../../src/actors/access/evolve.js';
import { decide } from '../../../src/actors/rig/commands.js';
import { evolve, initialRig } from '../../../src/actors/rig/evolve.js';
import { decideForWorkspace } from '../../../src/actors/workspace/commands.js';
import { emptyWorkspace, evolveWorkspace } from '../../../src/actors/workspace/evolve.js';
import { authorOf } from '../../../src/protocol/principal.js';
import { ADA } from '../../support/stand-in-core.js';

export const AT = '2030-01-01T00:00:00.000Z';
export const NOW = Date.parse(AT);

/** An event of a history. `by` is a caller. */
export const event = (type, data = {}, by = ADA) => ({ type, data, by: authorOf(by) });

const SPEC = {
  surface: 'toy',
  engine: null,
  slot: 'default',
  enclosure: 'vm',
  allow: [],
  recorded: true,
  forward_ports: true,
  idle_ms: 60_000,
  expires_at: '2030-01-02T00:00:00.000Z',
};
export const requested = (spec = {}, by = ADA) => event('RigRequested', { ...SPEC, ...spec }, by);
export const ready = event('RigReady', { machine_id: 'm', notes: [] });
export const READY = [requested(), ready];

const stored = (history) =>
  history.map((each, index) => ({
    at: AT,
    workspace: 'default',
    conversation: null,
    stream: 's',
    ...each,
    version: index + 1,
  }));

export function rigAfter(history) {
  const [first, ...later] = stored(history);
  return later.reduce(evolve, initialRig('rig_1', first));
}

/**
 * Runs rows of `[rule, given, when, then]`. `given` are events and `when` is a command, whose `after` is the time since
 * them. `then` lists the events, each by its type or as `[type, data]`, and ends with `!code` if the command is refused.
 */
const specificationOf = (decideAfter) => (deciders, rows) => {
  test.each(rows)('%s', (_rule, given, { after = 0, ...when }, then) => {
    let decision;
    try {
      decision = decideAfter(given, when, NOW + after);
    } catch (error) {
      if (!error.code) throw error;
      decision = { events: [], refusal: error };
    }
    const { events, refusal } = decision;
    const outcome = events.map(({ type, data }, index) => (Array.isArray(then[index]) ? [type, data] : type));
    expect([...outcome, ...(refusal ? [`!${refusal.code}`] : [])]).toMatchObject(then);
  });

  test(`each of ${Object.keys(deciders).join(', ')} has a row`, () => {
    expect(new Set(rows.map(([, , { type }]) => type))).toEqual(new Set(Object.keys(deciders)));
  });
};

export const specifyRig = specificationOf((given, when, now) => decide(rigAfter(given), when, now));

export const specifyWorkspace = specificationOf((given, when, now) => ({
  events: decideForWorkspace(stored(given).reduce(evolveWorkspace, emptyWorkspace('default')), when, now),
}));

export const specifyAccess = specificationOf((given, when, now) =>
  decideAccess(stored(given).reduce(evolveAccess, NO_TOKENS), when, now),
);
