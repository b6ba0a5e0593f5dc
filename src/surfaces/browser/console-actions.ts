// What a person does to the live picture, beyond the pointer and keys.
import { type ActionContext, RigyardError } from '../../plugin/index.js';
import { copyResult } from '../shared/picture/clip-results.js';
import { isHere } from './file-actions.js';
import { defineStep } from './step.js';

async function requireFiles(context: ActionContext, paths: readonly string[] = []): Promise<void> {
  for (const [index, path] of paths.entries()) {
    if (!(await isHere(context, path)))
      throw new RigyardError('not_found', `paths.${index}: this rig has no such file.`);
  }
}

const paste = defineStep('paste', {
  description: "Put text, an image or files of this rig on the rig's clipboard, and press the paste chord.",
  streamOnly: true,
  clipboard: 'paste',
  record: ({ text, paths }) =>
    text === undefined ? { files: paths?.length } : { text_bytes: Buffer.byteLength(text) },
  async run(input, ask, context) {
    await requireFiles(context, input.paths);
    const { pasted = 'text', scripted = false } = await ask(input);
    return { summary: 'Done.', fields: { pasted, scripted }, record: { pasted, scripted } };
  },
});

const copy = defineStep('copy', {
  description: "Press the copy or cut chord, and read the rig's clipboard.",
  streamOnly: true,
  clipboard: 'copy',
  run: async (input, ask) => copyResult(await ask(input)),
});

const drop_at = defineStep('drop_at', {
  description: 'Drop files of this rig at a pixel of the live picture.',
  streamOnly: true,
  record: ({ x, y, paths }) => ({ x, y, files: paths.length }),
  async run(input, ask, context) {
    await requireFiles(context, input.paths);
    const { taken = false, scripted = false } = await ask(input);
    const fields = { taken, scripted };
    return { summary: taken ? 'Done.' : 'The page takes no drop there.', fields, record: fields };
  },
});

export const consoleActions = { paste, copy, drop_at };
