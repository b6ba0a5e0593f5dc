import type { Argument, Command, Option } from 'commander';
import { findPlaces } from '../home/places.js';

/** A Tab must not hang on a server that does not answer. */
const TIMEOUT_MS = 1500;

interface Candidate {
  word: string;
  about: string;
}

interface Place {
  command: Command;
  /** How many arguments it has been given. */
  given: number;
  /** The option whose value comes next. */
  open?: Option;
  takesFlags: boolean;
}

function placeAfter(program: Command, words: readonly string[]): Place {
  let place: Place = { command: program, given: 0, takesFlags: true };
  for (const word of words) {
    const { command, given, open, takesFlags } = place;
    const below = given === 0 && command.commands.find((each) => each.name() === word);
    if (open) place = { command, given, takesFlags };
    else if (takesFlags && word === '--') place.takesFlags = false;
    else if (takesFlags && word.startsWith('-'))
      place.open = command.options.find(({ long, short, required }) => required && [long, short].includes(word));
    else if (below) place = { command: below, given: 0, takesFlags };
    else if (word !== 'help' || command.commands.length === 0) place.given++;
  }
  return place;
}

/** Only from a server that is running: a Tab starts none. */
async function liveRigs(): Promise<Candidate[]> {
  const { readServerFile } = await import('../home/server-file.js');
  if (!process.env.RIGYARD_URL?.trim() && !readServerFile(findPlaces())) return [];
  const { connect } = await import('../main/connection.js');
  using connection = await connect(() => {});
  return (await connection.yard.rigs()).map(({ id, surface, state }) => ({ word: id, about: `${surface}, ${state}` }));
}

async function valuesOf(taker: Argument | Option | undefined): Promise<Candidate[]> {
  if (taker?.name() !== 'rig') return (taker?.argChoices ?? []).map((word) => ({ word, about: '' }));
  const late = new Promise<Candidate[]>((resolve) => setTimeout(resolve, TIMEOUT_MS, []));
  // The command itself will say what is wrong with the server.
  return Promise.race([liveRigs().catch(() => []), late]);
}

async function offeredAt({ command, given, open, takesFlags }: Place, start: string): Promise<Candidate[]> {
  const help = command.createHelp();
  if (open) return valuesOf(open);
  if (takesFlags && start.startsWith('-'))
    return help
      .visibleOptions(command)
      .flatMap(({ long, description }) => (long ? { word: long, about: description } : []));
  if (given === 0 && command.commands.length > 0)
    return help.visibleCommands(command).map((each) => ({ word: each.name(), about: each.description() }));
  const last = command.registeredArguments.at(-1);
  return valuesOf(command.registeredArguments[given] ?? (last?.variadic ? last : undefined));
}

/** What the last of these words could become. With none, the shell offers files. */
export async function candidatesFor(program: Command, words: readonly string[]): Promise<Candidate[]> {
  const start = words.at(-1) ?? '';
  const offered = await offeredAt(placeAfter(program, words.slice(0, -1)), start);
  return offered.filter(({ word }) => word.startsWith(start));
}
