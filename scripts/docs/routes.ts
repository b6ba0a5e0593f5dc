import { z } from 'zod';
import type { Surface } from '../../src/plugin/surface.js';
import { ROUTES } from '../../src/protocol/routes/index.js';
import { viewRoute } from '../../src/protocol/routes/rig.js';
import type { Route } from '../../src/protocol/routes/route.js';
import { table } from './table.js';

const fieldsOf = (schema: unknown): [string, z.ZodType][] =>
  schema instanceof z.ZodObject ? Object.entries(schema.shape) : [];

function inputOf(route: Route): string {
  const query = fieldsOf(route.query).map(([name]) => name);
  const body = fieldsOf(route.body).map(([name, field]) => (field.safeParse(undefined).success ? `${name}?` : name));
  return [query.length > 0 && `\`?${query.join('`, `')}\``, body.length > 0 && `\`{${body.join(', ')}}\``]
    .filter(Boolean)
    .join('; ');
}

/** Sorts by path, with those of rigs first and the rest of `/v1` next. */
const sortKey = (name: string): string =>
  name
    .replace(/^\w+ /, '')
    .replace(/^\/v1\/rigs/, '!')
    .replace(/^\/v1\//, '#')
    .replaceAll(':', '{');

export function routeTable(surfaces: readonly Surface[]): string {
  const routes = new Map<string, Route>(Object.entries(ROUTES));
  for (const [name, view] of surfaces.flatMap(({ views }) => Object.entries(views)))
    routes.set(`GET /v1/rigs/:id/${name}`, viewRoute(name, view));
  const rows = [...routes]
    .sort(([a], [b]) => Number(sortKey(a) > sortKey(b)) - Number(sortKey(a) < sortKey(b)))
    .flatMap(([name, route]) => (route.summary ? [[`\`${name}\``, inputOf(route), route.summary]] : []));
  return table(['route', 'query; body', 'what it does'], rows);
}
