/** What each layer may import, beside itself and libraries. */
const LAYERS = {
  protocol: [],
  events: ['protocol'],
  plugin: ['protocol', 'events', 'client'],
  actors: ['protocol', 'events', 'plugin'],
  projections: ['protocol', 'events', 'actors'],
  adapters: ['protocol', 'events', 'plugin', 'actors', 'projections'],
  service: ['protocol', 'events', 'plugin', 'actors', 'projections', 'client', 'plugin-host'],
  api: ['protocol', 'events', 'plugin', 'service', 'plugin-host'],
  home: ['protocol', 'plugin', 'actors', 'adapters', 'main/version'],
  'plugin-host': [
    'protocol',
    'events',
    'plugin',
    'client',
    'actors',
    'projections',
    'adapters',
    'home',
    'surfaces',
    'plugins',
    'service/access/sessions',
    'main/storage',
  ],
  maintenance: [
    'protocol',
    'events',
    'plugin',
    'actors',
    'projections',
    'adapters',
    'home',
    'plugin-host',
    'surfaces',
    'main',
  ],
  client: ['protocol', 'events'],
  entry: ['client', 'plugin', 'surfaces'],
  cli: ['protocol', 'events', 'client', 'plugin', 'main', 'home', 'maintenance', 'plugin-host', 'surfaces'],
};

module.exports = {
  forbidden: [
    { name: 'no-cycles', severity: 'error', from: {}, to: { circular: true } },
    { name: 'resolvable', severity: 'error', from: {}, to: { couldNotResolve: true, pathNot: '^gi://' } },
    ...Object.entries(LAYERS).map(([layer, below]) => ({
      name: `${layer}-imports`,
      severity: 'error',
      from: { path: `^src/${layer}/` },
      to: {
        path: '^src/',
        pathNot: `^src/(${[layer, ...below].join('|')})[/.]`,
      },
    })),
    {
      name: 'plugins-use-only-the-plugin-api',
      severity: 'error',
      from: { path: '^src/(surfaces|plugins)/([^/]+)/' },
      to: { path: '^src/', pathNot: '^src/($1/($2|shared)/|plugin/(index|guest-side|project)\\.ts|client/index\\.ts)' },
    },
    {
      name: 'only-types-of-the-sdk',
      severity: 'error',
      from: { path: '^src/(plugin|service)/' },
      to: { path: '^src/client/', dependencyTypesNot: ['type-only'] },
    },
    {
      name: 'only-types-of-events',
      severity: 'error',
      from: { path: '^src/(client|plugin)/' },
      to: { path: '^src/events/', dependencyTypesNot: ['type-only'] },
    },
    {
      name: 'guest-imports',
      severity: 'error',
      from: { path: '^guest/' },
      to: { path: '^src/', pathNot: '^src/(protocol|adapters/link)/' },
    },
    {
      name: 'console-imports',
      severity: 'error',
      from: { path: '^web/' },
      to: {
        path: '^src/',
        pathNot:
          '^src/(protocol/|events/(describe|all-types)|client/(index|provider-sign-in)|actors/rig/(evolve|rig)\\.ts)',
      },
    },
    {
      name: 'effect-in-adapters',
      severity: 'error',
      from: { pathNot: '^src/adapters/' },
      to: { path: 'node_modules/effect/' },
    },
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: {
      exportsFields: ['exports'],
      conditionNames: ['import', 'require', 'node', 'default', 'types'],
    },
  },
};
