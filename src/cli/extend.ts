import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import { findPlaces, inHome } from '../home/places.js';

/** These must work whatever the plugins do, and load them in their own way. */
const PLAIN = ['serve', 'reload', 'plugin', 'describe', '--version', '-V'];

/** Adds what plugins give the command line. A command that none can have changed does not wait for them. */
export async function extend(program: Command, [first = '']: string[]): Promise<void> {
  if (PLAIN.includes(first)) return;
  // A shell is offered the plugins' commands too.
  const isCoreCommand = first !== 'completion' && program.commands.some((command) => command.name() === first);
  const isListed = existsSync(inHome(findPlaces(), 'plugins'));
  if (isCoreCommand && !isListed) return;
  const { addListedCommands, addDefaultCommands } = await import('./plugin-commands.js');
  await (isListed ? addListedCommands(program, isCoreCommand) : addDefaultCommands(program));
}
