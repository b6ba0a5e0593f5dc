import { RigyardError } from '../protocol/errors.js';
import type { Abortable } from './endpoint.js';
import type { Rig } from './rig.js';
import type { Bytes } from './transport.js';

const EXPAND_HOME =
  'for path; do shift; case $path in "~" | "~/"*) path=$HOME${path#?} ;; esac; set -- "$@" "$path"; done';
const SHOWN_CHARS = 500;

interface ScriptOptions extends Abortable {
  /** Ends the sentence "PATH could not be". */
  failure: string;
  input?: Bytes;
  output?: (bytes: Uint8Array) => unknown;
}

/** Runs a shell script on paths in the rig, which it gets as its arguments. */
export async function runScript(
  rig: Rig,
  script: string,
  paths: string | string[],
  options: ScriptOptions,
): Promise<void> {
  const { failure, input, output, signal } = options;
  const decoder = new TextDecoder();
  let said = '';
  const onOutput = (channel: string, bytes: Uint8Array): unknown =>
    channel === 'stdout'
      ? output?.(bytes)
      : (said = (said + decoder.decode(bytes, { stream: true })).slice(-SHOWN_CHARS));
  const [first = '', ...more] = [paths].flat();
  const argv = ['sh', '-c', `${EXPAND_HOME}\n${script}`, 'sh', first, ...more];
  const { exit_code } = await rig.stream({ action: 'exec', argv }, { input, signal, onOutput });
  if (exit_code !== 0) throw new RigyardError('action_failed', `${first} could not be ${failure}.`, said);
}
