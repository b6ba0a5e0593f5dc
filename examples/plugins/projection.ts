import { definePlugin, defineRoute, type Projection, z } from 'rigyard/plugin';

const note = z.object({ text: z.string().max(500) });

const notes: Projection<{ workspace: string; text: string }[]> = {
  name: 'notes-1',
  initial: [],
  apply: (all, { type, workspace, data }) =>
    type === 'notes.Noted' ? [...all, { workspace, ...note.parse(data) }] : all,
};

export default definePlugin({
  name: 'notes',
  description: 'Notes for each workspace',
  events: { Noted: note },
  provide: ({ events }) => ({
    routes: [
      defineRoute({
        method: 'POST',
        path: '/notes',
        summary: 'Add a note',
        input: note,
        handle: (input, { caller }) => events.append('Noted', input, { workspace: caller.workspace }),
      }),
      {
        method: 'GET',
        path: '/notes',
        summary: "List the workspace's notes",
        handle: async (_input, { caller }) =>
          (await events.project(notes)).filter((each) => each.workspace === caller.workspace),
      },
    ],
  }),
});
