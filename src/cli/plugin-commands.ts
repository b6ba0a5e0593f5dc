import type { Command } from 'commander';
import { findPlaces, type Places } from '../home/places.js';
import { BUILT_INS, defaultCommands } from '../plugin-host/loading/built-ins.js';
import type { Entry } from '../plugin-host/loading/listing.js';
import type { LoadResult } from '../plugin-host/loading/load-plugins.js';
import { VERSION } from '../main/version.js';
import { type Cli, type CliCommand, type CliOption, type Flags, flagsOf } from '../plugin/commands.js';
import { messageOf } from '../protocol/errors.js';
import { commandName, describeFinding, optionNames } from '../protocol/plugins.js';
import { commandsIn, showExamples } from './command-tree.js';
import { examplesOf } from './examples.js';
import { optionOf } from './opening.js';
import { print, remark } from './output.js';
import { interruption, localWorktree } from './session.js';

export function namesIn(program: Command): string[] {
  const names = commandsIn(program).flatMap(([name, { options }]) => [
    commandName(name),
    ...[...options, { flags: '-h, --help' }].flatMap((option) => optionNames(name, option)),
  ]);
  return [commandName('help'), ...names];
}

/** `all` are the home's plugins, if they have all been loaded. */
function cliOf(places: Places, all?: LoadResult['plugins']): Cli {
  return {
    print,
    remark,
    interruption,
    localWorktree,
    version: VERSION,
    connect: async () => (await import('../main/connection.js')).connect(remark),
    async surfaces() {
      const [{ loadPlugins }, { surfacesOf }, { readListing }] = await Promise.all([
        import('../plugin-host/loading/load-plugins.js'),
        import('../plugin-host/loading/monitored.js'),
        import('../plugin-host/loading/listing.js'),
      ]);
      return surfacesOf(all ?? (await loadPlugins(places, readListing(places))).plugins);
    },
  };
}

function addCommands(program: Command, commands: Record<string, CliCommand>, cli: Cli): void {
  for (const [name, provided] of Object.entries(commands)) {
    const command = program.command(name).description(provided.description);
    if (provided.arguments) command.arguments(provided.arguments);
    for (const flag of flagsOf(provided)) command.addOption(optionOf(flag));
    showExamples(command, examplesOf(name, provided.examples ?? []));
    command.action(async () => {
      await provided.run(command.args, command.opts<Flags>(), cli);
    });
  }
}

function addOption(command: Command, provided: CliOption, cli: Cli): void {
  const option = optionOf(provided);
  command.addOption(option).hook('preAction', async () => {
    if (command.getOptionValueSource(option.attributeName()) !== 'cli') return;
    for (const [name, value] of Object.entries((await provided.apply(command.opts(), cli)) ?? {}))
      command.setOptionValue(name, value);
  });
}

/** Those of a home that has no `plugins.toml`. */
export async function addDefaultCommands(program: Command): Promise<void> {
  addCommands(program, await defaultCommands(), cliOf(findPlaces()));
}

/** Built-in plugins add no options, so for one of Rigyard's own commands they are not loaded. */
export async function addListedCommands(program: Command, isCoreCommand: boolean): Promise<void> {
  const places = findPlaces();
  const { readListing } = await import('../plugin-host/loading/listing.js');
  let entries: Entry[] = [];
  try {
    entries = readListing(places).filter(({ use }) => !isCoreCommand || !BUILT_INS.has(use));
  } catch (error) {
    if (!isCoreCommand) remark(messageOf(error));
  }
  if (entries.length === 0) return;
  const { loadPlugins } = await import('../plugin-host/loading/load-plugins.js');
  const { plugins, findings } = await loadPlugins(places, entries, { commandNames: () => namesIn(program) });
  const cli = cliOf(places, isCoreCommand ? undefined : plugins);
  for (const { provided } of plugins) addCommands(program, provided.commands ?? {}, cli);
  const commands = new Map(commandsIn(program));
  for (const [name, options] of plugins.flatMap((plugin) => Object.entries(plugin.provided.options ?? {}))) {
    const command = commands.get(name);
    for (const option of options) if (command) addOption(command, option, cli);
  }
  // A command that is missing may be that of a plugin that does not load.
  if (!commands.has(process.argv[2] ?? '')) for (const finding of findings) remark(describeFinding(finding));
}
