/**
 * The commands of a table of deciders. A decider is a pure function of the state, the command's fields and the time.
 * It returns the events to store, or throws to refuse. Its name in the table is the command's type.
 */
export type CommandOf<Deciders> = {
  [Type in keyof Deciders]: Deciders[Type] extends (state: never, fields: infer Fields, now: number) => unknown
    ? { type: Type } & Fields
    : never;
}[keyof Deciders];

type Decider<State, Command, Result> = (state: State, command: Command, now: number) => Result;

/** Joins a table of deciders into one function. */
export function deciderOf<State, Result, Deciders extends Record<string, Decider<State, never, Result>>>(
  deciders: Deciders & Record<string, Decider<State, never, Result>>,
): Decider<State, CommandOf<Deciders>, Result> {
  return (state, command, now) => (deciders[command.type] as Decider<State, unknown, Result>)(state, command, now);
}
