import type { z } from 'zod';
import type { Action } from '../plugin/action.js';
import type { Refusal, Unreachable } from '../protocol/egress.js';
import type { browser } from '../surfaces/browser/browser.js';
import type { terminal } from '../surfaces/terminal/terminal.js';

type Declared = (typeof terminal)['actions'] & Omit<(typeof browser)['actions'], 'put_file' | 'get_file'>;

/** The actions of all surfaces. These types derive from their declarations. */
export type ActionName = Exclude<keyof Declared, 'put_file' | 'get_file'>;

/** An action with no fields has an input that admits none, not even `action`. */
type OrAnything<Input> = string extends keyof Input ? unknown : Input;

export type ActionInput<Name extends ActionName> = OrAnything<z.input<Declared[Name]['input']>>;

export type ActionOutput<Name extends ActionName> = {
  text: string;
  action_id: string;
  refused?: Refusal[];
  unreachable?: Unreachable[];
} & (Declared[Name] extends Action<infer _Input, infer Fields> ? Fields : never);
