import { LIMITS } from '../protocol/limits.js';
import type { ActionInput } from './actions.js';
import type { Abortable } from './endpoint.js';

/** A command line for bash, or a program and its arguments. */
export type Command = string | string[];
export type ExecFields = Omit<ActionInput<'exec'>, 'command' | 'argv'>;

export interface ExecOptions extends ExecFields, Abortable {
  /** Gets the output as it comes. The command is held back until what this gives has resolved. */
  onStdout?: (text: string) => unknown;
  onStderr?: (text: string) => unknown;
}

/** @internal */
export function fieldsOf(command: Command): { command: string } | { argv: string[] } {
  return typeof command === 'string' ? { command } : { argv: command };
}

/** @internal Passes a command's output on as text, and keeps as much of it as a reply would hold. */
export class OutputText {
  text = '';
  truncated = false;
  readonly #decoder = new TextDecoder('utf-8', { ignoreBOM: true });
  #bytes = 0;

  constructor(private readonly listener: ExecOptions['onStdout']) {}

  /** Without bytes, it ends. */
  add(bytes?: Uint8Array): unknown {
    const text = this.#decoder.decode(bytes, { stream: bytes !== undefined });
    this.truncated = (this.#bytes += bytes?.length ?? 0) > LIMITS.textFieldBytes;
    if (!this.truncated) this.text += text;
    return text === '' ? undefined : this.listener?.(text);
  }
}
