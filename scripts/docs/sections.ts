import { readdirSync, readFileSync } from 'node:fs';
import type { AnyStateNode } from 'xstate';
import { z } from 'zod';
import { rigStatechart } from '../../src/actors/rig/statechart.js';
import { packageFile } from '../../src/adapters/host/package-files.js';
import { commandsIn } from '../../src/cli/command-tree.js';
import { examplesOf } from '../../src/cli/examples.js';
import { buildProgram } from '../../src/cli/program.js';
import { CORE_TABLES, FORGE_TABLE, limitsTable } from '../../src/home/settings/settings-schema.js';
import { builtInSurfaces, defaultCommands } from '../../src/plugin-host/loading/built-ins.js';
import approvals from '../../src/plugins/approvals/plugin.js';
import webhooks from '../../src/plugins/webhooks/plugin.js';
import { ERRORS } from '../../src/protocol/errors.js';
import { RIGHTS, type RightRule } from '../../src/protocol/rights.js';
import { eventTables } from './events.js';
import { routeTable } from './routes.js';
import { sdkReference } from './sdk.js';
import { table } from './table.js';

/** From the checkout's root. */
export const PAGES = [
  'README.md',
  'CONTRIBUTING.md',
  'skills/rigyard/SKILL.md',
  ...readdirSync(packageFile('docs'), { recursive: true, encoding: 'utf8' }).flatMap((name) =>
    name.endsWith('.md') ? `docs/${name}` : [],
  ),
];

const SURFACES = await builtInSurfaces();
const PLUGIN_COMMANDS = await defaultCommands();

function diagramOf(node: AnyStateNode, indent: string): string[] {
  const children = Object.values<AnyStateNode>(node.states);
  const lines =
    node.type === 'parallel'
      ? []
      : [`[*] --> ${node.initial.target[0]?.key}${node.parent ? '' : ': RigRequested (an open or a fork)'}`];
  for (const child of children) {
    if (node.type === 'parallel' && child !== children[0]) lines.push('--');
    if (child.type === 'compound' || child.type === 'parallel')
      lines.push(`state ${child.key} {`, ...diagramOf(child, '  '), '}');
    for (const { eventType, target = [], description } of [...child.transitions.values()].flat())
      for (const { key } of target) lines.push(`${child.key} --> ${key}: ${eventType} (${description})`);
    if (child.type === 'final') lines.push(`${child.key} --> [*]`);
  }
  return lines.map((line) => indent + line);
}

function fieldsOf(
  shape: Record<string, z.ZodType>,
): { name: string; optional: boolean; description: string; fallback: string }[] {
  return Object.entries(shape).map(([name, schema]) => {
    const description = schema.description ?? '';
    const stated =
      (schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault) && !description.includes('Default:');
    const fallback = stated ? `\`${JSON.stringify(schema.def.defaultValue)}\`` : '';
    return { name, optional: schema.safeParse(undefined).success, description, fallback };
  });
}

function settings(): string {
  const tables = [
    ...Object.entries(CORE_TABLES).map(([name, { shape }]) => ({ name, shape })),
    { name: 'forges."HOST"', shape: FORGE_TABLE.shape },
    ...SURFACES.map((surface) => ({
      name: surface.name,
      shape: { ...limitsTable(surface).shape, ...surface.settings.shape },
    })),
    ...[webhooks, approvals].map(({ name, settings }) => ({ name, shape: settings?.shape ?? {} })),
  ];
  const rows = tables.flatMap(({ name, shape }) =>
    fieldsOf(shape).map((field) => [`\`[${name}] ${field.name}\``, field.fallback, field.description]),
  );
  return table(['setting', 'default', 'meaning'], rows);
}

function actions(): string {
  const sections = SURFACES.map(({ name, tool, actions: declared }) => {
    const usable = Object.entries(declared).filter(([, action]) => !action.streamOnly);
    const rows = usable.map(([action, { input, mutates, description }]) => [
      `\`${action}\``,
      fieldsOf(input.shape)
        .map((field) => `\`${field.name}\`${field.optional ? '?' : ''}`)
        .join(', '),
      mutates ? 'mutates' : 'observes',
      description,
    ]);
    return `### ${name} (\`${tool.name}\`)\n\n${table(['action', 'fields', 'kind', 'what it does'], rows)}`;
  });
  return sections.join('\n\n');
}

function example(name: string): string {
  const [file, language] = name.endsWith('.mjs') ? [name, 'js'] : [`${name}.ts`, 'ts'];
  return `\`\`\`${language}\n${readFileSync(packageFile(`examples/${file}`), 'utf8')}\`\`\``;
}

function commands(): string {
  const lines = [
    ...commandsIn(buildProgram()).flatMap(([path]) => examplesOf(path)),
    ...Object.entries(PLUGIN_COMMANDS).flatMap(([name, { examples }]) => examplesOf(name, examples)),
  ];
  return ['```sh', ...lines, '```'].join('\n');
}

function rights(): string {
  const rows = Object.values<RightRule>(RIGHTS).map(({ text, role, inPerson, wholeWorkspace }) => [
    text,
    role,
    inPerson ? 'no' : 'yes',
    wholeWorkspace ? 'no' : 'yes',
  ]);
  return table(['right', 'lowest role', 'for an agent', 'for a token of one conversation'], rows);
}

const SECTIONS: Record<string, () => string> = {
  states: () => ['```mermaid', 'stateDiagram-v2', ...diagramOf(rigStatechart.root, '  '), '```'].join('\n'),
  errors: () =>
    table(
      ['status', 'code', 'meaning'],
      Object.entries(ERRORS).map(([code, { status, title }]) => [`${status}`, `\`${code}\``, title]),
    ),
  settings,
  rights,
  actions,
  events: eventTables,
  routes: () => routeTable(SURFACES),
  commands,
  sdk: sdkReference,
};

/** Fills in what stands between `<!-- generated: NAME -->` and `<!-- end -->`. */
export function withGeneratedSections(page: string): string {
  return page.replaceAll(
    /(<!-- generated: ([\w/.-]+) -->\n).*?(<!-- end -->)/gs,
    (_all, start: string, name: string, end: string) => {
      const section = name.startsWith('examples/') ? () => example(name.slice('examples/'.length)) : SECTIONS[name];
      if (!section) throw new Error(`No section is called ${name}.`);
      return `${start}${section()}\n${end}`;
    },
  );
}
