import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Rigyard } from '../../client/rigyard.js';
import type { ClipboardRequest } from '../../protocol/clipboard.js';
import { invalid, RigyardError } from '../../protocol/errors.js';
import { describeAuthor } from '../../protocol/principal.js';
import { type OpenedRig, REPLAY_FORMATS, type ReplayFormat } from '../../protocol/recording.js';
import { formatDuration } from '../../protocol/units.js';
import { addCommand } from '../command-tree.js';
import { prepareExport, type Replayed } from '../export.js';
import { type Columns, type JsonFlag, print, printResult, printTable, remark, write } from '../output.js';
import { printCounted } from '../progress.js';
import { findRig, interruption, WHOLE_ID, withPrefix, withRig, withYard } from '../session.js';

const LONGEST_PAUSE_S = 2;
/** Leaves the alternate screen, shows the cursor and turns off styles. */
const RESET = '\x1b[?1047l\x1b[?25h\x1b[0m';

const COLUMNS: Columns<OpenedRig> = {
  ID: (rig) => rig.id,
  SURFACE: (rig) => rig.engine ?? rig.surface,
  CONVERSATION: (rig) => rig.conversation,
  BY: (rig) => describeAuthor(rig.opened_by),
  OPENED: (rig) => rig.opened_at.replace(/\.\d+Z$/, 'Z'),
  LASTED: (rig) => (rig.ended_at ? formatDuration(Date.parse(rig.ended_at) - Date.parse(rig.opened_at)) : 'live'),
};

interface ReplayFlags {
  speed: number;
  skipIdle: boolean;
  export?: string;
  format?: ReplayFormat;
}

function speedOf(text: string): number {
  const speed = /^\s*max\s*$/i.test(text) ? Number.POSITIVE_INFINITY : Number(text.replace(/[x×]\s*$/i, ''));
  if (speed > 0) return speed;
  throw new InvalidArgumentError('Expected a number above zero, such as 2 or 0.5, or max.');
}

function formatOf(text: string): ReplayFormat {
  const typed = text.trim().toLowerCase();
  const format = REPLAY_FORMATS.find((each) => each === (typed === 'cast' ? 'asciicast' : typed));
  if (format) return format;
  throw new InvalidArgumentError(`Expected one of ${REPLAY_FORMATS.join(', ')}.`);
}

/** A rig by its id, a conversation, or one of the latest rigs by the start of its id. */
async function findReplay(yard: Rigyard, typed: string): Promise<Replayed> {
  const conversation = typed.trim();
  const id = withPrefix('rig_', typed);
  if (WHOLE_ID.test(id)) return { rig: id };
  if ((await yard.replays({ conversation, limit: 1 })).rigs.length > 0) return { conversation };
  const [rig, other] = (await yard.replays()).rigs.filter((each) => id !== 'rig_' && each.id.startsWith(id));
  if (!rig)
    throw new RigyardError('not_found', `There is no rig or conversation "${typed}". \`rigyard replay\` lists them.`);
  if (other) throw invalid(`"${typed}" could be ${rig.id} or ${other.id}. Give more of the id.`);
  return { rig: rig.id };
}

/** The server has taken out of the cast all that could steer a terminal. */
async function play(cast: AsyncIterable<Uint8Array>, { speed, skipIdle }: ReplayFlags): Promise<void> {
  const { stdout } = process;
  const signal = interruption();
  let shown = 0;
  let due = performance.now();
  try {
    for await (const line of createInterface({ input: Readable.from(cast), crlfDelay: Number.POSITIVE_INFINITY })) {
      const [seconds, code, text]: [number, string, string] = line.startsWith('[') ? JSON.parse(line) : [];
      if (code !== 'o') continue;
      due += (1000 * Math.min(seconds - shown, skipIdle ? LONGEST_PAUSE_S : Number.POSITIVE_INFINITY)) / speed;
      shown = seconds;
      // An interruption is told below, in its own words.
      if (stdout.isTTY && due > performance.now()) await sleep(due - performance.now(), 0, { signal }).catch(() => {});
      signal.throwIfAborted();
      await write(stdout, text);
    }
  } finally {
    if (stdout.isTTY) await write(stdout, RESET);
  }
}

export function addConsoleCommands(program: Command): void {
  program
    .command('console')
    .description('open the console in a browser, signed in')
    .argument('[rig]', 'start at this rig')
    .option('--no-open', 'only print the link')
    .action((id: string | undefined, flags: { open: boolean }) =>
      withYard(async (yard) => {
        const page = id === undefined ? '' : (await (await findRig(yard, id)).info()).watch_url;
        const link = new URL((await yard.signInLink()).url);
        const url = page ? page + link.hash : link.href;
        await print(url);
        remark('This link signs in once, within 5 minutes.');
        // With no browser here, the printed link is the way in.
        if (flags.open) await import('open').then(({ default: open }) => open(url)).catch(() => {});
      }),
    );

  program
    .command('replay')
    .description('play a rig or a conversation in this terminal, or export it. With no id, list the latest rigs')
    .argument('[id]', 'a rig, live or closed, or a conversation')
    .option('--speed <times>', 'such as 2, 0.5 or max', speedOf, 1)
    .option('--no-skip-idle', `do not skip pauses of more than ${LONGEST_PAUSE_S} seconds`)
    .option('--export <file>', 'write a page that plays offline (.html), an asciicast (.cast) or JSON lines (.jsonl)')
    .addOption(
      new Option('--format <format>', 'html, asciicast or jsonl. Without --export, to stdout').argParser(formatOf),
    )
    .action(async (id: string | undefined, flags: ReplayFlags) => {
      const save = flags.export === undefined ? undefined : await prepareExport(flags.export, flags.format);
      await withYard(async (yard) => {
        if (id === undefined && (save || flags.format)) throw invalid('Name the rig or the conversation to export.');
        if (id === undefined)
          return printTable((await yard.replays({ limit: 30 })).rigs, COLUMNS, 'No rig has been opened.');
        const of = await findReplay(yard, id);
        if (save) return save(yard, of);
        const bytes = await yard.exportReplay(flags.format ?? 'asciicast', of);
        await (flags.format ? printCounted('exporting', bytes) : play(bytes, flags));
      });
    });

  const recording = program.command('recording').description("pause or resume a rig's recording");
  for (const verb of ['pause', 'resume'] as const) {
    addCommand(recording, verb, `${verb} the recording. The rig's history notes this`)
      .argument('<rig>')
      .action((id: string, { json }: JsonFlag) =>
        withRig(id, async (rig) => {
          const info = await rig.recording[verb]();
          await printResult({ json }, info, `The recording of ${info.id} is ${info.recording}.`);
        }),
      );
  }

  addCommand(program, 'clipboard', 'show or change whether you can paste into rigs, and copy out of them')
    .option('--paste <choice>', 'into a rig: always or never')
    .option('--copy <choice>', 'out of a rig: ask, 10m, always or never')
    .action(({ json, ...wanted }: JsonFlag & ClipboardRequest) =>
      withYard(async (yard) => {
        const choices = await (wanted.paste || wanted.copy ? yard.setClipboard(wanted) : yard.clipboard());
        const copy = choices.copy_until ? `allowed until ${choices.copy_until}` : choices.copy;
        await printResult({ json }, choices, `paste: ${choices.paste}\ncopy: ${copy}`);
      }),
    );
}
