import { z } from 'zod';
import { clipboardChoices } from '../protocol/clipboard.js';
import { secretInfo } from '../protocol/credentials.js';

export const WORKSPACE_OWN_EVENTS = {
  SecretSet: secretInfo.describe('A secret was stored. Its value is not in the log'),
  SecretRemoved: secretInfo.pick({ name: true, rig: true }).describe('The secret and its value were removed'),
  ClipboardChosen: clipboardChoices.describe("The event's author chose what may pass between their clipboard and rigs"),
  BridgeInstalled: z
    .object({ surface: z.string(), sha256: z.string() })
    .describe('The iOS bridge with that checksum was installed on the server'),
  ServerReloaded: z.object({ plugins: z.array(z.string()) }).describe('A server was reloaded, with those plugins'),
};
