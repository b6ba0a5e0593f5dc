import { appendFile, writeFile } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { defineAction, definePlugin, z } from 'rigyard/plugin';

export default definePlugin({
  name: 'inbox',
  description: 'Keeps a journal of a folder on the host, and sums it up',
  settings: z.object({ folder: z.string().optional() }),
  keeps: { for_good: 'a journal', rig: 'the last sum' },
  provide: ({ settings, files, data, processes, actions }) => {
    const journal = async (): Promise<string> => `${await data.forGood()}/journal`;
    const sum_up = defineAction({
      description: 'Count the changes to the inbox',
      input: z.object({}),
      mutates: false,
      record: () => ({}),
      async run(_input, { actionId, ended, rig }) {
        actions.progress(actionId, 'reading the journal');
        const child = processes.spawn(['cat', await journal()], { owner: ended });
        let changes = 0;
        for await (const _line of createInterface(child.stdout)) await actions.output(actionId, `${++changes}\n`);
        await writeFile(`${await data.ofRig(rig.id)}/sum`, `${changes}`);
        return { summary: `There were ${changes} changes.`, fields: { changes } };
      },
    });
    const note = async (change: string, file: string): Promise<void> =>
      appendFile(await journal(), `${change} ${file}\n`);
    return { actions: { terminal: { sum_up } }, start: () => settings.folder && files.watch(settings.folder, note) };
  },
});
