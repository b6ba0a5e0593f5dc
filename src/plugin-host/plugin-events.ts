import pLimit from 'p-limit';
import { EVENT_TYPES } from '../events/all-types.js';
import { retryOnConflict } from '../events/store/store.js';
import type { AuditEvent } from '../events/typed.js';
import type { Projection, Services } from '../plugin/services.js';
import { auditEventOf, isAudited } from '../projections/audit-log.js';
import { Projector } from '../projections/projector.js';
import { parseInput } from '../protocol/errors.js';
import { LIMITS } from '../protocol/limits.js';
import { type Author, DEFAULT_WORKSPACE } from '../protocol/principal.js';
import { isoTime } from '../protocol/units.js';
import { type FollowerSources, startFollower } from './follower.js';
import type { LoadedPlugin } from './loaded-plugin.js';

export const authorOfPlugin = (name: string): Author => ({ name: `plugin:${name}`, kind: 'system' });

export function eventTypesOf(plugins: readonly LoadedPlugin[]): string[] {
  return [
    ...EVENT_TYPES,
    ...plugins.flatMap(({ definition: { name, events = {} } }) => Object.keys(events).map((type) => `${name}.${type}`)),
  ];
}

/** One plugin's own stream, its projections and its followers. */
export function pluginEvents({ definition, monitor }: LoadedPlugin, sources: FollowerSources): Services['events'] {
  const { store, projections, clock } = sources;
  const stream = `plugin:${definition.name}`;
  const inTurn = pLimit(1);
  const projectors = new Map<string, Projector<unknown>>();
  const followers = new Set<string>();

  function projectorOf(projection: Projection<unknown>): Projector<unknown> {
    const apply: ConstructorParameters<typeof Projector>[0]['apply'] = (state, event) => {
      try {
        return isAudited(event) ? projection.apply(state, auditEventOf(event) as AuditEvent) : state;
      } catch (error) {
        monitor.fault(`the projection ${projection.name}, which skips that event`, error);
        return state;
      }
    };
    return new Projector(
      { name: `${stream}/${projection.name}`, initial: projection.initial, apply },
      store,
      projections,
    );
  }

  return {
    async append(type, given, { workspace, conversation = null } = { workspace: DEFAULT_WORKSPACE }) {
      const schema = definition.events?.[type];
      if (!schema) throw new Error(`The plugin declares no event ${type}.`);
      const text = JSON.stringify(parseInput(schema, given, [type]));
      if (text.length > LIMITS.bodyBytes)
        throw new Error(`The event ${type} is too large. Store its content in a data folder instead.`);
      const fact = { type: `${definition.name}.${type}`, data: JSON.parse(text) };
      await inTurn(retryOnConflict, async () => {
        const version = (await store.readLast(stream))?.version ?? 0;
        const stamp = { at: isoTime(clock.now()), by: authorOfPlugin(definition.name), workspace, conversation };
        await store.append(stream, { version, epoch: 0 }, [{ ...fact, ...stamp }]);
      });
    },

    project<State>(projection: Projection<State>) {
      const projector = projectors.get(projection.name) ?? projectorOf(projection);
      projectors.set(projection.name, projector);
      return projector.read() as Promise<State>;
    },

    async follow(name, handle, options) {
      if (followers.has(name)) throw new Error(`The follower ${name} runs already.`);
      followers.add(name);
      await startFollower({ monitor, name, handle, ownRigs: options?.ownRigs ?? false }, sources);
    },
  };
}
