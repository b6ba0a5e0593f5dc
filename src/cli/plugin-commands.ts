import type { Command } from 'commander';
import { findPlaces } from '../main/places.js';
import { BUILT_INS } from '../main/plugins/built-ins.js';
import { type Entry, readListing } from '../main/plugins/listing.js';
import type { Cli, CliFlag, CliOption, Flags } from '../plugin/commands.js';
import { messageOf } from '../protocol/errors.js';
import { commandName, describeFinding, optionNames } from '../protocol/plugins.js';
import { VERSION } from '../main/version.js';
import { collectWords } from './opening.js';
import { print, remark } from './output.js';
import { interruption, localWorktree } from './session.js';

/** By the words that call each, such as `token create`. */
function commandsIn(parent: Command, path = ''): [string, Command][] {
  return parent.commands.flatMap((each): [string, Command][] => [
    [path + each.name(), each],
    ...commandsIn(each, `${path}${each.name()} `),
  ]);
}

export function namesIn(program: Command): string[] {
  const names = commandsIn(program).flatMap(([name, { options }]) => [
    commandName(name),
    ...[...options, { flags: '-h, --help' }].flatMap((option) => optionNames(name, option)),
  ]);
  return [commandName('help'), ...names];
}

function addFlag(command: Command, { flags, description, list }: CliFlag): string {
  const option = command.createOption(flags, description);
  command.addOption(list ? option.argParser<string[] | undefined>(collectWords) : option);
  return option.attributeName();
}

function addOption(command: Command, option: CliOption, cli: Cli): void {
  const key = addFlag(command, option);
  command.hook('preAction', async () => {
    if (command.getOptionValueSource(key) !== 'cli') return;
    for (const [name, value] of Object.entries((await option.apply(command.opts(), cli)) ?? {}))
      command.setOptionValue(name, value);
  });
}

/** Built-in plugins add no options, so for one of the kernel's commands they are not loaded. */
export async function addProvidedCommands(program: Command, forKernel: boolean): Promise<void> {
  const places = findPlaces();
  let entries: Entry[] = [];
  try {
    entries = readListing(places).filter(({ use }) => !forKernel || !BUILT_INS.has(use));
  } catch (error) {
    if (!forKernel) remark(messageOf(error));
  }
  if (entries.length === 0) return;
  const [{ survey }, { surfacesOf }] = await Promise.all([
    import('../main/plugins/survey.js'),
    import('../main/plugins/accounted.js'),
  ]);
  const { plugins, findings } = await survey(places, entries, { commandNames: () => namesIn(program) });
  const cli: Cli = {
    ...{ print, remark, interruption, localWorktree, version: VERSION },
    connect: async () => (await import('../main/connection.js')).connect(remark),
    surfaces: async () => surfacesOf(forKernel ? (await survey(places, readListing(places))).plugins : plugins),
  };
  for (const [name, provided] of plugins.flatMap((plugin) => Object.entries(plugin.provided.commands ?? {}))) {
    const command = program.command(name).description(provided.description);
    if (provided.arguments) command.arguments(provided.arguments);
    for (const flag of provided.options ?? []) addFlag(command, flag);
    command.action(async () => {
      await provided.run(command.args, command.opts<Flags>(), cli);
    });
  }
  const commands = new Map(commandsIn(program));
  for (const [name, options] of plugins.flatMap((plugin) => Object.entries(plugin.provided.options ?? {}))) {
    const command = commands.get(name);
    for (const option of options) if (command) addOption(command, option, cli);
  }
  // A command that is missing may be that of a plugin that does not load.
  if (!commands.has(process.argv[2] ?? '')) for (const finding of findings) remark(describeFinding(finding));
}
