import { RigyardError } from '../protocol/errors.js';
import type { Abortable } from './endpoint.js';

/** Throws for an option that is not among `names`. The server checks the fields of a request in the same way. */
export function only<Options extends object>(options: Options, ...names: (keyof Options & string)[]): Options {
  const [stray] =
    Object.entries(options).find(([name, value]) => value !== undefined && !names.some((each) => each === name)) ?? [];
  if (stray === undefined) return options;
  throw new RigyardError('invalid', `${stray}: there is no such option. This call takes ${names.join(', ')}.`);
}

export const signalOf = (options: Abortable): AbortSignal | undefined => only(options, 'signal').signal;
