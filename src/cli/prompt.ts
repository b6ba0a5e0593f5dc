import { createInterface } from 'node:readline/promises';
import { Writable } from 'node:stream';
import { text } from 'node:stream/consumers';
import type { Rig } from '../client/rig.js';
import { AbortScope } from '../protocol/abort.js';
import { type AskInfo, filterChoices, isForRules, matchChoice, meaningsOf } from '../protocol/asks.js';
import { errnoOf, messageOf } from '../protocol/errors.js';
import { describeAuthor } from '../protocol/principal.js';
import { printable, remark } from './output.js';
import { Interrupted } from './session.js';

const SHOWN_CHOICES = 20;

/** Whether a person is there to answer. */
export function hasTerminal(): boolean {
  return process.stdin.isTTY && process.stderr.isTTY;
}

/** One typed line. Undefined at the end of input, or if the signal aborts. */
export async function readLine(
  prompt: string,
  { hidden = false, signal }: { hidden?: boolean; signal?: AbortSignal },
): Promise<string | undefined> {
  const output = hidden ? new Writable({ write: (_bytes, _encoding, done) => done() }) : process.stderr;
  const reader = createInterface({ input: process.stdin, output, terminal: true });
  if (hidden) process.stderr.write(prompt);
  try {
    return await new Promise((resolve, reject) => {
      reader.once('SIGINT', () => reject(new Interrupted('SIGINT'))).once('close', () => resolve(undefined));
      reader.question(prompt, { signal }).then(resolve, () => resolve(undefined));
    });
  } finally {
    reader.close();
    if (hidden) process.stderr.write('\n');
  }
}

/** From the terminal, unseen, or else from stdin. An argument would show in the process list and the shell's history. */
export async function readSecret(prompt: string): Promise<string> {
  return process.stdin.isTTY ? ((await readLine(prompt, { hidden: true })) ?? '') : text(process.stdin);
}

function describe(ask: AskInfo): string {
  const { rig, asked_by, topic, question, reason, allow } = ask;
  // An agent's words stay on one line, where they cannot pass for the question.
  const flat = (words: string): string => words.replaceAll(/\s+/g, ' ');
  const asker = asked_by.kind === 'agent' ? describeAuthor(asked_by) : topic === 'plugin' ? asked_by.name : 'Rigyard';
  const meanings = [...meaningsOf(ask), ...(allow.length > 0 ? ['A rule can expire: once for 10m'] : [])].map(
    (line) => `  ${line}`,
  );
  const lines = [`${asker} asks, in ${rig}:`, `  ${flat(question)}`, ...(reason ? [`  Reason: ${flat(reason)}`] : [])];
  return `\n${printable([...lines, ...meanings].join('\n'))}\n`;
}

const listOf = (choices: readonly string[]): string =>
  choices.slice(0, SHOWN_CHOICES).join(' / ') +
  (choices.length > SHOWN_CHOICES ? ` / and ${choices.length - SHOWN_CHOICES} more: type to filter` : '');

/** Puts an ask to the person, until they answer or skip it, or someone else has answered. */
export async function promptFor(rig: Rig, ask: AskInfo, signal: AbortSignal): Promise<void> {
  using settled = new AbortScope(signal);
  const watch = async (): Promise<void> => {
    while ((await rig.askInfo(ask.id, { wait: true, signal: settled.signal })).state === 'pending');
  };
  void Promise.allSettled([watch()]).then(() => settled.abort(undefined));
  process.stderr.write(describe(ask));
  try {
    for (let shown = ask.choices; ; ) {
      const how = ask.several ? ' (any, with commas; - for none)' : '';
      const line = await readLine(`${printable(shown ? listOf(shown) : 'Your answer')}${how}? `, {
        signal: settled.signal,
      });
      // Enter takes the one choice that a filter has left.
      const typed = line?.trim() === '' && shown !== ask.choices && shown?.length === 1 ? shown[0] : line;
      if (typed === undefined)
        return settled.signal.aborted && !signal.aborted
          ? remark('This ask no longer waits: it was answered elsewhere, or closed.')
          : undefined;
      if (typed.trim() === '') continue;
      const near =
        ask.topic === 'plugin' && ask.choices && !matchChoice(ask.choices, typed)
          ? filterChoices(ask.choices, typed)
          : [];
      const isNone = ask.several && typed.trim() === '-';
      shown = near.length > 0 ? near : ask.choices;
      if (near.length > 0 && !isNone) continue;
      const refusal = await rig.answer(ask.id, isNone ? [] : typed).then(
        () => undefined,
        (error: unknown) => error,
      );
      if (refusal) remark(messageOf(refusal));
      if (errnoOf(refusal) !== 'invalid' && !(errnoOf(refusal) === 'forbidden' && isForRules(ask))) return;
    }
  } finally {
    settled.abort(undefined);
  }
}

interface PromptOptions {
  /** The person at this terminal. */
  name: string;
  /** Lends the terminal to a prompt. */
  borrow?: (prompt: () => Promise<void>) => Promise<void>;
  signal: AbortSignal;
}

/** Does some work, and meanwhile puts to the person the rig's asks that they caused or that only they can answer. */
export async function withPrompts<T>(
  rig: Rig,
  { name, borrow = (prompt) => prompt(), signal }: PromptOptions,
  work: () => Promise<T>,
): Promise<T> {
  using scope = new AbortScope(signal);
  const attend = async (): Promise<never> => {
    const seen = new Set<string>();
    for (let info = await rig.info(); ; info = await rig.changed(info.version, { signal: scope.signal })) {
      for (const ask of info.asks) {
        const isOwn =
          ask.person === null ? ask.asked_by.kind === 'person' && ask.asked_by.name === name : ask.person === name;
        if (seen.has(ask.id) || !isOwn) continue;
        seen.add(ask.id);
        await borrow(() => promptFor(rig, ask, scope.signal));
      }
    }
  };
  // The work meets any other failure for itself.
  const attended = attend().catch(
    (error: unknown) => error instanceof Interrupted && process.kill(process.pid, 'SIGINT'),
  );
  try {
    return await work();
  } finally {
    scope.abort(undefined);
    await attended;
  }
}
