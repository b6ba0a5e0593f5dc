import { type Attempt, definePlugin, flag, keyword, label, z } from '../../plugin/index.js';

/** A person must be able to read all that they allow, so an action with more than this is refused. */
const SHOWN_CHARS = 800;

const pattern = z
  .string()
  .regex(/^[^\b]*$/, 'in double quotes \\b is a backspace. Put the pattern in single ones')
  .transform((text, context) => {
    try {
      return new RegExp(text, 'i');
    } catch {
      context.addIssue('expected a regular expression');
      return z.NEVER;
    }
  });

function textsIn(value: unknown): string[] {
  if (typeof value !== 'object' || value === null) return typeof value === 'string' ? [value] : [];
  const texts = Object.values(value).flatMap(textsIn);
  return Array.isArray(value) ? [texts.join(' ')] : texts;
}

function detailsOf({ recorded }: Attempt): string {
  const fields = Object.entries(recorded).filter(([, value]) => value !== undefined && value !== null);
  return fields.map(([field, value]) => ` ${field}=${JSON.stringify(value)}`).join('');
}

export default definePlugin({
  name: 'approvals',
  description: 'Asks a person before chosen actions',
  settings: z.object({
    actions: z
      .array(keyword)
      .default([])
      .describe('The actions that need approval. `*` means every action that changes a rig'),
    matching: z
      .array(pattern)
      .default([])
      .describe(
        'Regular expressions. If there are any, an action needs approval only when one matches text in its input, ignoring letter case',
      ),
    surfaces: z
      .array(keyword)
      .default([])
      .describe('If this is not empty, approval is needed only in rigs of these surfaces'),
    people: flag
      .default(false)
      .describe('Whether the actions of people need approval too, and not only those of agents'),
    approver: label.optional().describe('The one person who may answer. Default: any member'),
  }),
  provide({ settings: { actions, matching, surfaces, people, approver }, server }) {
    const isChosen = ({ action, mutates, input, caller, rig }: Attempt): boolean =>
      (actions.includes(action) || mutates) &&
      (people || caller.kind === 'agent') &&
      (surfaces.length === 0 || surfaces.includes(rig.surface)) &&
      (matching.length === 0 || textsIn(input).some((text) => matching.some((each) => each.test(text))));
    return {
      hooks: [
        {
          actions: actions.includes('*') ? '*' : actions,
          decide(attempt) {
            if (!isChosen(attempt)) return undefined;
            const details = detailsOf(attempt);
            if (details.length > SHOWN_CHARS)
              return { refuse: 'it is too long for a person to check. Do it in shorter steps.' };
            return { ask: `May ${attempt.caller.name} run ${attempt.action}${details}?`, person: approver };
          },
        },
      ],
      async start() {
        if (actions.length === 0)
          server.warn('No action needs approval yet. List some under [approvals] actions in settings.toml.');
        for (const name of surfaces)
          if (!server.surfaces().some((surface) => surface.name === name))
            throw new Error(`approvals.surfaces: there is no surface ${name}.`);
        if (approver === undefined || approver === 'owner') return;
        const tokens = await server.yard().tokens();
        if (!tokens.some(({ name, kind, role }) => name === approver && kind === 'person' && role !== 'viewer'))
          server.warn(
            `[approvals] approver is "${approver}", and no member of that name had a token when the server started. Letter case counts.`,
          );
      },
    };
  },
});
