import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import { findPlaces, inHome } from '../main/places.js';

/** These must work whatever the plugins do, and load them in their own way. */
const PLAIN = ['serve', 'reload', 'plugin', 'describe', '--version', '-V'];

/** Adds what plugins give the command line. A command that none can have changed does not wait for them. */
export async function extend(program: Command, [first = '']: string[]): Promise<void> {
  const isKnown = program.commands.some((command) => command.name() === first);
  if (PLAIN.includes(first) || (isKnown && !existsSync(inHome(findPlaces(), 'plugins')))) return;
  await (await import('./plugin-commands.js')).addProvidedCommands(program, isKnown);
}
