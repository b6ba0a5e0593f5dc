import { z } from 'zod';
import { checked, defineAction, LIMITS, sendBody, textField } from '../../plugin/index.js';
import { fileName } from '../shared/file-transfer.js';
import { pty } from '../shared/pty/pty.js';

const pty_paste = defineAction({
  description: "Paste a person's text into a terminal.",
  mutates: true,
  streamOnly: true,
  input: z.object({ pty, text: textField(LIMITS.pastedBytes) }),
  clipboard: () => ['paste'],
  record: ({ pty, text }) => ({ pty, text_bytes: Buffer.byteLength(text) }),
  async run({ pty: name, text }, { guest, signal }) {
    await guest.call('pty.paste', { name, text }, z.unknown(), { signal });
    return { summary: 'The text is pasted.', fields: {} };
  },
});

const pty_copy = defineAction({
  description: "Clear and record a person's copy of text that their own terminal shows.",
  mutates: false,
  watches: () => true,
  streamOnly: true,
  input: z.object({ text_bytes: z.int().min(1) }),
  clipboard: () => ['copy'],
  record: (input) => input,
  run: async () => ({ summary: 'The text may be copied.', fields: {} }),
});

const pty_drop = defineAction({
  description: 'Stream a file to a new place outside the worktree, and type its path into a terminal.',
  mutates: true,
  streamOnly: true,
  input: z.object({ pty, name: fileName, pasted: z.boolean().default(false).describe('It comes from the clipboard') }),
  clipboard: ({ pasted }) => (pasted ? ['paste'] : []),
  record: ({ pty, name, pasted }) => (pasted ? { pty, pasted } : { pty, name }),
  async run(input, { guest, signal, io }) {
    let size_bytes = 0;
    async function* counted(): AsyncGenerator<Uint8Array> {
      for await (const bytes of io?.input ?? []) {
        size_bytes += bytes.length;
        yield bytes;
      }
    }
    using stream = guest.open('pty.drop', { name: input.pty, file: input.name }, signal);
    const [, reply] = await Promise.all([sendBody(stream, counted()), stream.readMessage()]);
    const fields = checked(z.object({ path: z.string().max(4096) }), reply);
    return { summary: 'The file is saved, and its path is typed.', fields, record: { size_bytes } };
  },
});

export const ptyClipboardActions = { pty_paste, pty_copy, pty_drop };
