import type { z } from 'zod';
import type { Refusal, Unreachable } from '../protocol/egress.js';

/** The types that come from the built-in surfaces. `src/entry/surface-types.ts` fills this in. */
export interface SurfaceTypes {}

/** A plugin adds the types of its actions to this, by name, with `declare module 'rigyard'`. */
export interface PluginActions {}

type Tables = SurfaceTypes['actions'] | PluginActions;
type NamesIn<Table> = Table extends unknown ? keyof Table : never;
/** Where surfaces share a name, either's action. */
type Declared<Name, Table = Tables> = Table extends unknown ? Table[Name & keyof Table] : never;

/** The actions of all surfaces. These types derive from their declarations. */
export type ActionName = Exclude<NamesIn<Tables>, 'put_file' | 'get_file'>;

/** An action with no fields has an input that admits none, not even `action`. */
type OrAnything<Input> = string extends keyof Input ? unknown : Input;

type InputOf<Each> = Each extends { input: infer Schema } ? OrAnything<z.input<Schema>> : never;
type TakerOf<Each> = Each extends { run(...call: never): Promise<{ fields: infer Fields }> }
  ? (fields: Fields) => void
  : never;
/** Intersects the results of all surfaces that have the action, so that adding a surface removes no field from the type. */
type FieldsOf<Each> = TakerOf<Each> extends (fields: infer All) => void ? All : never;

export type ActionInput<Name extends ActionName, Table = Tables> = InputOf<Declared<Name, Table>>;

export type ActionOutput<Name extends ActionName, Table = Tables> = {
  text: string;
  action_id: string;
  /** Says that the rig is near the end of its lifetime. */
  warning?: string;
  refused?: Refusal[];
  unreachable?: Unreachable[];
} & FieldsOf<Declared<Name, Table>>;
