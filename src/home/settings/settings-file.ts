import type { z } from 'zod';
import { inHome, type Places } from '../places.js';
import { Tables } from './settings-tables.js';
import { TomlFile } from './toml-file.js';

/** One table alone, for a command that works on the home with no server and no plugins. */
export function tableOf<Schema extends z.ZodObject>(places: Places, name: string, schema: Schema): z.output<Schema> {
  return new TomlFile(inHome(places, 'settings')).reading((text) => new Tables(text).take(name, schema));
}
