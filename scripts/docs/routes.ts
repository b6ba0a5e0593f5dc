import { pino } from 'pino';
import { type AppOptions, buildApp } from '../../src/api/app.js';
import type { Surface } from '../../src/plugin/surface.js';
import type { Service } from '../../src/service/service.js';
import { table } from './table.js';

interface Operation {
  summary?: string;
  parameters?: { in: string; name: string; required?: boolean }[];
  requestBody?: { content: Record<string, { schema?: { properties?: object; required?: string[] } }> };
}

function inputOf({ parameters = [], requestBody }: Operation): string {
  const { properties = {}, required = [] } = Object.values(requestBody?.content ?? {})[0]?.schema ?? {};
  const query = parameters.filter((each) => each.in === 'query').map(({ name }) => name);
  const body = Object.keys(properties).map((name) => (required.includes(name) ? name : `${name}?`));
  return [query.length > 0 && `\`?${query.join('`, `')}\``, body.length > 0 && `\`{${body.join(', ')}}\``]
    .filter(Boolean)
    .join('; ');
}

/** From the app's own OpenAPI document. No route is called, so the app needs no service behind it. */
export async function routeTable(surfaces: readonly Surface[]): Promise<string> {
  const service = { surfaces, plugins: { all: [] } } as unknown as Service;
  const options = { log: pino({ enabled: false }), version: '', consoleFolder: '', opened: Promise.resolve() };
  const app = await buildApp(service, options as unknown as AppOptions);
  await app.ready();
  const paths = app.swagger().paths as Record<string, Record<string, Operation>>;
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ name: `${method.toUpperCase()} ${path}`, ...operation })),
  );
  const rank = ({ name }: { name: string }): string =>
    name
      .replace(/^\w+ /, '')
      .replace(/^\/v1\/rigs/, '!')
      .replace(/^\/v1\//, '#');
  const rows = routes.sort((a, b) => Number(rank(a) > rank(b)) - Number(rank(a) < rank(b)));
  return table(
    ['route', 'query; body', 'what it does'],
    rows.map((route) => [`\`${route.name.replaceAll(/\{(\w+)\}/g, ':$1')}\``, inputOf(route), route.summary ?? '']),
  );
}
