// A plugin in JavaScript has had no type checker, so what it declares is checked as it loads.
import { statSync } from 'node:fs';
import { z } from 'zod';
import type { Plugin, Provided } from '../../plugin/plugin.js';
import { parseInput } from '../../protocol/errors.js';
import { RANKS } from '../../protocol/principal.js';
import { enclosure } from '../../protocol/rig.js';

const named = (pattern: RegExp, example: string): z.ZodString =>
  z.string().max(40).regex(pattern, `expected a name such as ${example}`);
export const word = named(/^[a-z][a-z\d]*(-[a-z\d]+)*$/, 'my-thing');
const key = named(/^[a-z][a-z\d_]*$/, 'my_thing');
const code = z.custom((value) => typeof value === 'function', 'expected a function');
const schema = z.instanceof(z.ZodObject, { error: 'expected z.object({ … })' });
const description = z.string().min(1);
const role = z.enum(RANKS).optional();
const path = z.string().regex(/^(\/(:\w+|[\w.-]+))+$/, 'expected a path such as /notes or /notes/:id');
const flag = z.object({
  flags: z.string().regex(/^(-\w, )?--[a-z][a-z\d-]*( <[\w.-]+>)?$/, 'expected --name, or --name <value>'),
  description,
});

function record(keys: z.ZodString, values: z.ZodType): z.ZodType {
  return z.record(keys, values, {
    error: (issue) => (issue.code === 'invalid_key' ? issue.issues[0]?.message : undefined),
  });
}

/** These choose the action and its rig. */
const RESERVED_FIELDS = ['action', 'slot', 'conversation', 'engine'];

const actions = record(
  key,
  z.object({
    description,
    input: schema.refine(
      ({ shape }) => !RESERVED_FIELDS.some((field) => Object.hasOwn(shape, field)),
      `no field can be called ${RESERVED_FIELDS.join(', ')}`,
    ),
    mutates: z.boolean(),
    record: code,
    run: code,
  }),
);

const surface = z
  .object({
    name: word,
    tool: z.object({
      name: key.refine((name) => !name.startsWith('rig_'), 'rig_ is for the tools of all rigs'),
      description,
    }),
    limits: z.object({}),
    settings: schema,
    image: code.optional(),
    devices: code.optional(),
    actions,
    views: record(word, z.object({ description, params: schema, open: code })),
  })
  .refine(({ image, devices }) => !image !== !devices, 'it needs either an image or devices');

const definition = z.strictObject(
  {
    name: word,
    description,
    settings: schema
      .refine((table) => table.safeParse({}).success, 'each key needs a default, or must be optional')
      .refine(
        ({ shape }) => Object.keys(shape).every((name) => key.safeParse(name).success),
        'expected keys such as my_thing',
      )
      .optional(),
    secrets: record(key, z.strictObject({ description, optional: z.boolean().optional() })).optional(),
    events: record(named(/^[A-Z][A-Za-z\d]*$/, 'ThingHappened'), schema).optional(),
    keeps: z.partialRecord(z.enum(['rig', 'conversation', 'for_good']), description).optional(),
    provide: code,
  },
  {
    error: (issue) => (issue.code === 'invalid_type' ? 'its default export has to be definePlugin({ … })' : undefined),
  },
);

const provided = z
  .strictObject({
    surfaces: z.array(surface),
    actions: record(word, actions),
    backends: z.array(z.object({ name: word, enclosure: enclosure, check: code, command: code })),
    guestFolder: z
      .string()
      .refine((folder) => statSync(folder, { throwIfNoEntry: false })?.isDirectory(), 'there is no such folder'),
    agents: z.array(
      z.object({
        name: word,
        package: description,
        program: description,
        apis: z.array(z.object({ url: z.url(), keyVariables: z.array(z.string()) })),
        personal: z.object({ folder: description, paths: z.array(z.string()) }).optional(),
        setUp: code,
      }),
    ),
    hooks: z.array(
      z.object({
        actions: z.union([z.literal('*'), z.array(z.string())], 'expected a list of names, or "*"'),
        after: z.array(word).optional(),
        before: z.array(word).optional(),
        decide: code,
      }),
    ),
    routes: z.array(
      z.object({
        method: z.enum(['GET', 'POST', 'PUT', 'DELETE']),
        path,
        summary: description,
        role,
        input: schema.optional(),
        handle: code,
      }),
    ),
    fronts: z.array(z.object({ path, summary: description, serve: code })),
    commands: record(
      word,
      z.object({
        description,
        arguments: z
          .string()
          .regex(/^(\s*(<[\w.-]+>|\[[\w.-]+\]))*$/, 'expected such as <rig> [name...]')
          .optional(),
        options: z.array(flag).optional(),
        opensRigs: z.boolean().optional(),
        examples: z.array(z.string()).optional(),
        run: code,
      }),
    ),
    options: record(z.string(), z.array(flag.extend({ apply: code }))),
    slash: record(word, z.object({ description, role, run: code })),
    wakeUps: z.record(z.string(), code),
    start: code,
  })
  .partial();

/** What a hook may give. Anything else refuses the action. */
export const ruling = z.union(
  [
    z.undefined(),
    z.strictObject({ allow: z.literal(true) }),
    z.strictObject({ refuse: z.string() }),
    z.strictObject({ ask: z.string().min(1), person: z.string().optional() }),
  ],
  'expected { allow: true }, { refuse }, { ask } or undefined',
);

export function checkDefinition(value: unknown): asserts value is Plugin {
  parseInput(definition, value);
}

export function checkProvided(value: unknown): asserts value is Provided {
  if (value instanceof Promise) {
    value.catch(() => {});
    throw new Error('provide cannot be async. Work that waits belongs in start.');
  }
  parseInput(provided, value, ['provide']);
}
