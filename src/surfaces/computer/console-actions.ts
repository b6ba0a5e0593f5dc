// What a person does to the live picture, beyond the pointer and keys.
import { z } from 'zod';
import { checked, defineAction, sendBody } from '../../plugin/index.js';
import { fileName, sized, streaming } from '../shared/file-transfer.js';
import { copyResult } from '../shared/picture/clip-results.js';
import { defineStep, textByLength } from './step.js';
import type { DriverRequest } from './wire.js';

const paste = defineStep('paste', {
  description: "Put text, an image or files of this rig on the rig's clipboard, and press the paste chord.",
  streamOnly: true,
  clipboard: 'paste',
  record: ({ text, paths }) => (paths ? { files: paths.length } : textByLength({ text })),
  result: ({ pasted = 'text' }) => ({ summary: 'Done.', fields: { pasted, scripted: false }, record: { pasted } }),
});

const copy = defineStep('copy', {
  description: "Press the copy or cut chord, with Shift for a terminal's, and read the rig's clipboard.",
  streamOnly: true,
  clipboard: 'copy',
  result: copyResult,
});

const take_dragged = defineStep('take_dragged', {
  description: 'Give what a viewer last dragged out of the picture.',
  streamOnly: true,
  clipboard: 'copy',
  result: copyResult,
});

const offer_files = defineStep('offer_files', {
  description: "Put the paths of files of this rig on the rig's clipboard.",
  streamOnly: true,
  record: ({ paths }) => ({ files: paths.length }),
});

const save_drop = defineAction({
  description: 'Stream a file into ~/Drops, under a name that replaces no other.',
  mutates: true,
  streamOnly: true,
  input: z.object({ name: fileName, pasted: z.boolean().default(false).describe('It comes from the clipboard') }),
  clipboard: ({ pasted }) => (pasted ? ['paste'] : []),
  record: ({ name, pasted }) => (pasted ? { pasted } : { name }),
  async run({ name }, context) {
    const request: DriverRequest = { op: 'save', name };
    using stream = context.guest.open('driver', { name: 'computer', request }, context.signal);
    const [, reply] = await Promise.all([sendBody(stream, streaming(context).input), stream.readMessage()]);
    const { path, size } = checked(sized.extend({ path: z.string().max(4096) }), reply);
    return { summary: 'The file is saved.', fields: { path }, record: { size_bytes: size } };
  },
});

export const consoleActions = { paste, copy, take_dragged, offer_files, save_drop };
