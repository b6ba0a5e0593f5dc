import { z } from 'zod';
import { duration } from '../../protocol/fields.js';
import type { Places } from '../places.js';
import { tableOf } from './settings-file.js';

const address = (scheme: RegExp, message: string): z.ZodType<string, string> =>
  z
    .string()
    .trim()
    .regex(scheme, message)
    .transform((url) => url.replace(scheme, (found) => found.toLowerCase()));

export const postgresUrl = address(/^postgres(ql)?:\/\//i, 'expected an address that starts with postgres://');

export const STORE_TABLE = z.strictObject({
  url: postgresUrl
    .optional()
    .describe('The PostgreSQL database that several servers share. Default: SQLite, in the home'),
  events: address(/^(kurrentdb|esdb)(\+discover)?:\/\//i, 'expected an address that starts with kurrentdb://')
    .optional()
    .describe('A KurrentDB server that holds the events, in place of SQLite or PostgreSQL'),
  lease: duration
    .refine((ms) => ms >= 1000, 'expected at least 1s')
    .prefault('15s')
    .describe('If the database has not heard from a host for this long, the host counts as dead, and its rigs fail'),
});

export type StoreSettings = z.output<typeof STORE_TABLE>;

export const storeSettingsOf = (places: Places): StoreSettings => tableOf(places, 'store', STORE_TABLE);
