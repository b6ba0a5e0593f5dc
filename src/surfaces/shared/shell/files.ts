import { isUtf8 } from 'node:buffer';
import pLimit, { type LimitFunction } from 'p-limit';
import { z } from 'zod';
import { bytesOf } from '../../../plugin/guest-side.js';
import {
  type ActionContext,
  checked,
  defineAction,
  formatSize,
  type Guest,
  LIMITS,
  RigyardError,
  textField,
  UNCUT_GUEST_CHARS,
} from '../../../plugin/index.js';
import { fileHead, filePath as path, sized, transferActions } from '../file-transfer.js';
import { countLines, readLines } from './line-window.js';
import { replaceText } from './text-edit.js';

const MAX_ENTRIES = 2000;
const EVERY_LINE = Number.POSITIVE_INFINITY;

const entry = fileHead.extend({
  name: z.string(),
  type: z.enum(['file', 'directory', 'symlink', 'other']),
  target: z.string().optional(),
});

type FileLines = z.infer<typeof fileHead> & { bytes: Buffer; more: boolean };

function fetchLines({ guest, signal }: ActionContext, file: string, first: number, max: number): Promise<FileLines> {
  return guest.promptly(signal, 0, async (bounded) => {
    using stream = guest.open('file.read', { path: file }, bounded);
    const head = checked(fileHead, await stream.readMessage());
    return { ...head, ...(await readLines(bytesOf(stream), first, max)) };
  });
}

const read_file = defineAction({
  description: 'Read a text file, or some of its lines.',
  mutates: false,
  input: z.object({
    path,
    start_line: z.number().int().min(1).default(1),
    max_lines: z.number().int().min(1).optional(),
  }),
  record: (input) => input,
  async run({ path, start_line, max_lines = EVERY_LINE }, context) {
    const { size, bytes, more } = await fetchLines(context, path, start_line, max_lines);
    const content = new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes, { stream: more });
    const fields = { content, size, truncated: more, binary: bytes.includes(0) };
    if (fields.binary) return { summary: `The file is binary, and has ${size} bytes. Look at it with exec.`, fields };

    // A model gets whole lines from the start, and the number to go on from.
    const fits = content.length <= UNCUT_GUEST_CHARS;
    // If the first line alone is too long, it gets that one.
    const end = content.lastIndexOf('\n', UNCUT_GUEST_CHARS) + 1 || content.indexOf('\n') + 1;
    const text = fits || end === 0 ? content : content.slice(0, end);
    const lines = countLines(text);
    const summary = [
      lines > 0 ? `Lines ${start_line} to ${start_line + lines - 1}` : 'No such lines in',
      `${lines > 0 ? 'of ' : ''}a file of ${size} bytes.`,
      (more || text !== content) && `There is more: read on with start_line ${start_line + lines}.`,
      !more && !isUtf8(bytes) && 'It is not all UTF-8: bad bytes show as U+FFFD.',
    ];
    return {
      summary: size === 0 && lines === 0 ? 'The file is empty.' : summary.filter(Boolean).join(' '),
      guestTexts: [{ label: 'content', text, whenCut: 'The line is too long: take a part of it with exec and cut.' }],
      fields,
    };
  },
});

const write_file = defineAction({
  description: 'Write a text file, and make its folders.',
  mutates: true,
  input: z.object({
    path,
    content: textField(LIMITS.textFieldBytes).describe("The file's text"),
    append: z.boolean().default(false).describe('Add to the end of the file'),
  }),
  record: ({ path, content, append }) => ({ path, content_bytes: Buffer.byteLength(content), append }),
  async run({ path, content, append }, { guest, signal }) {
    const fields = await guest.call('file.write', { path, append }, sized, { signal, body: Buffer.from(content) });
    return { summary: `The file is written, and has ${fields.size} bytes.`, fields, typed: content };
  },
});

const edit_file = defineAction({
  description: 'Replace exact text in a file. It must occur once, unless replace_all is set.',
  mutates: true,
  input: z.object({
    path,
    old_text: textField(LIMITS.textFieldBytes).min(1).describe('The text to replace'),
    new_text: textField(LIMITS.textFieldBytes).describe('What takes its place'),
    replace_all: z.boolean().default(false).describe('Replace every occurrence'),
  }),
  record: ({ path, old_text, new_text, replace_all }) => ({
    path,
    old_bytes: Buffer.byteLength(old_text),
    new_bytes: Buffer.byteLength(new_text),
    replace_all,
  }),
  run: (input, context) =>
    oneEditAtATime(context.guest, async () => {
      const { guest, signal } = context;
      const file = await fetchLines(context, input.path, 1, EVERY_LINE);
      if (file.more) {
        const limit = formatSize(LIMITS.textFieldBytes);
        throw new RigyardError('too_large', `path: a file over ${limit} cannot be edited this way. Use exec.`);
      }
      const { bytes, replacements } = replaceText(file.bytes, input);
      // A person may have taken control while this waited for its turn.
      const refusal = context.refusal();
      if (refusal) throw refusal;
      const { size } = await guest.call('file.write', { path: input.path }, sized, { signal, body: bytes });
      return { summary: `Replacements made: ${replacements}.`, fields: { replacements, size }, typed: input.new_text };
    }),
});

const editQueues = new WeakMap<Guest, LimitFunction>();

/** Models send several edits of one file at once, and each must see the one before. */
function oneEditAtATime<T>(guest: Guest, edit: () => Promise<T>): Promise<T> {
  const queue = editQueues.get(guest) ?? pLimit(1);
  editQueues.set(guest, queue);
  return queue(edit);
}

function describeEntry({ name, type, size, target }: z.infer<typeof entry>): string {
  return name + { file: ` (${formatSize(size)})`, directory: '/', symlink: ` -> ${target}`, other: '' }[type];
}

const list_files = defineAction({
  description: 'List a folder.',
  mutates: false,
  input: z.object({
    path: path.default('.'),
    depth: z.number().int().min(1).max(32).default(1).describe('How many levels to list'),
  }),
  record: (input) => input,
  async run(input, { guest, signal }) {
    const reply = z.object({ entries: z.array(entry).max(MAX_ENTRIES), truncated: z.boolean() });
    const fields = await guest.call('file.list', { ...input, max_entries: MAX_ENTRIES }, reply, { signal });
    const narrow = 'List a folder further down, or fewer levels.';
    return {
      summary: `Entries: ${fields.entries.length}.${fields.truncated ? ` There are more. ${narrow}` : ''}`,
      guestTexts: [{ label: 'listing', text: fields.entries.map(describeEntry).join('\n'), whenCut: narrow }],
      fields,
    };
  },
});

export const fileActions = { read_file, write_file, edit_file, list_files, ...transferActions };
