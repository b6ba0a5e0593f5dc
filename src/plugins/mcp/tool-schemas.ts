import type { Tool } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { askRequest, flag, keyword, label, LIMITS, oneOf, type Surface, whole } from '../../plugin/index.js';

/** The arguments that choose a rig, beside an action's own. */
export const address = z.object({
  slot: label.optional().describe('A fork, or a second rig. Omit for the usual'),
  conversation: label.optional().describe('Keeps tasks apart'),
});

export const deviceArguments = z.object({ device: label.optional(), own_instance: flag.optional() });

/** With the choice of engine or device, for a surface that has one. */
export function addressOf({ engines, choosers: { device, own_instance } = {} }: Surface): z.ZodRawShape {
  const engine = engines && z.enum(engines).optional().describe(`Each is a rig of its own. Default: ${engines[0]}`);
  return {
    ...(engine && { engine }),
    ...(device && { device: label.optional().describe(device) }),
    ...(own_instance && { own_instance: z.boolean().optional().describe(own_instance) }),
    ...address.shape,
  };
}

export const closeArguments = address.extend({
  rig: label.optional().describe('An id from rig_list'),
  surface: keyword.optional().describe('Such as terminal'),
  engine: keyword.optional(),
});

const FORK_ACTIONS = ['fork', 'checkpoint', 'rewind', 'undo', 'promote', 'remove'] as const;

export const forkArguments = closeArguments.omit({ rig: true }).extend({
  action: oneOf(FORK_ACTIONS).optional(),
  count: whole(1, LIMITS.forks).optional(),
  name: label.optional(),
});

export const askArguments = address.extend({
  ...askRequest.shape,
  ask: label.optional().describe('In place of the rest: the id of a pending ask, to wait for its answer'),
});

/** Bounds and patterns would cost a model tokens on every call. A wrong value gets a message that states them. */
const KEPT = new Set(['type', 'description', 'enum', 'items', 'properties', 'additionalProperties', 'required']);

function jsonSchemaOf(shape: z.ZodRawShape, takesConversation: boolean): Tool['inputSchema'] {
  const { conversation: _conversation, ...without } = shape;
  const { properties, required } = z.toJSONSchema(z.object(takesConversation ? shape : without), {
    io: 'input',
    unrepresentable: 'any',
    override({ jsonSchema }) {
      for (const key of Object.keys(jsonSchema)) if (!KEPT.has(key)) delete jsonSchema[key];
      if (!jsonSchema.description) delete jsonSchema.description;
    },
  });
  return { type: 'object', properties, required } as Tool['inputSchema'];
}

const typeOf = (schema: z.ZodType): unknown => z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }).type;

/** What such a tool changes is in a throwaway machine, which reaches only the hosts that a person has allowed. */
const ENCLOSED = { destructiveHint: false, openWorldHint: false };
/** A phone or a shell on the host keeps what is done to it, and has the host's network. */
export const UNENCLOSED = { destructiveHint: true, openWorldHint: true };

/** Some clients cut a tool's description here, but not that of an argument. */
const MAX_DESCRIPTION = 2048;
const SEE_REST = '- More: see `action`';

/** As many of the lines as fit, and the rest. */
function fitDescription(head: string, lines: readonly string[]): { description: string; rest: string[] } {
  const upTo = (count: number): string =>
    [head, ...lines.slice(0, count), ...(count < lines.length ? [SEE_REST] : [])].join('\n');
  let count = lines.length;
  while (count > 0 && upTo(count).length > MAX_DESCRIPTION) count--;
  return { description: upTo(count), rest: lines.slice(count) };
}

/**
 * One flat object for all of a surface's actions, since clients refuse a union at the root. An action that an earlier tool
 * has too is explained only there.
 */
function surfaceTool(surface: Surface, earlier: readonly Surface[], takesConversation: boolean): Tool {
  const { tool, actions } = surface;
  const usable = Object.entries(actions).filter(([, action]) => !action.streamOnly && !action.forPeople);
  const fields: Record<string, z.ZodType> = {};
  const mixed = new Set<string>();
  const borrowed = new Map<string, string[]>();
  const lines = usable.flatMap(([name, { input, description }]) => {
    const lender = earlier.find((each) => each.actions[name]?.input === input)?.tool.name;
    const takes = Object.entries<z.ZodType>(input.shape).map(([field, schema]) => {
      const said = new Set([...(fields[field]?.description?.split('; ') ?? []), !lender && schema.description]);
      // A plugin's action may use a field's name for another type.
      if (fields[field] && typeOf(fields[field]) !== typeOf(schema)) mixed.add(field);
      fields[field] = (mixed.has(field) ? z.unknown() : schema)
        .optional()
        .describe([...said].filter(Boolean).join('; '));
      return schema.safeParse(undefined).success ? `${field}?` : field;
    });
    const short = Object.entries(tool.shorthands ?? {}).reduce(
      (list, [word, names]) => list.replace(names.map((each) => `${each}?`).join(', '), word),
      takes.join(', '),
    );
    if (!lender) return `- ${name}(${short}): ${description}`;
    borrowed.set(lender, [...(borrowed.get(lender) ?? []), `${name}(${short})`]);
    return [];
  });
  for (const [lender, calls] of borrowed) lines.push(`- As in ${lender}: ${calls.join(', ')}`);
  const { description, rest } = fitDescription(`${tool.description}\n\nActions:`, lines);
  const action = z.enum(usable.map(([name]) => name)).describe(['What to do', ...rest].join('\n'));
  return {
    name: tool.name,
    description,
    annotations: surface.devices ? UNENCLOSED : ENCLOSED,
    inputSchema: jsonSchemaOf({ action, ...fields, ...addressOf(surface) }, takesConversation),
  };
}

export function listTools(surfaces: readonly Surface[], takesConversation: boolean): Tool[] {
  return [
    ...surfaces.map((surface, index) => surfaceTool(surface, surfaces.slice(0, index), takesConversation)),
    {
      name: 'rig_list',
      description: "List this conversation's rigs (its throwaway machines) and their state.",
      inputSchema: jsonSchemaOf({ conversation: address.shape.conversation }, takesConversation),
      annotations: { readOnlyHint: true, openWorldHint: false },
    },
    {
      name: 'rig_close',
      description: "Close a rig, by default this conversation's only one, and its disk. Its project's work is rescued.",
      inputSchema: jsonSchemaOf(closeArguments.shape, takesConversation),
      annotations: { destructiveHint: true, openWorldHint: false },
    },
    {
      name: 'rig_fork',
      description:
        'Copy, save or undo a running rig, memory and all.\n' +
        '- fork(count?, name?): New rigs, each in its own slot, from now or a checkpoint\n' +
        '- checkpoint(name?): Save it\n' +
        '- rewind(name?): Return to a checkpoint\n' +
        '- remove(name): Drop one\n' +
        '- undo: Go back before your last change\n' +
        "- promote: Put this slot's fork in its parent's place, and close the rest",
      inputSchema: jsonSchemaOf(
        { ...forkArguments.shape, action: z.enum(FORK_ACTIONS).optional(), count: z.int().optional() },
        takesConversation,
      ),
      annotations: ENCLOSED,
    },
    {
      name: 'rig_ask',
      description:
        'Ask the person to let your rig reach hosts, such as a package registry. Ask for all that you need at once. ' +
        'Or put a question to them.',
      inputSchema: jsonSchemaOf(askArguments.shape, takesConversation),
      annotations: ENCLOSED,
    },
  ];
}
