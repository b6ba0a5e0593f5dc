import { z } from 'zod';

/** A port of the guest that the host can reach. */
export const forward = z.object({
  guest_port: z.number(),
  host_port: z.number(),
  kept: z.boolean().describe('A person added it, so it stays while nothing listens'),
  lan_port: z.number().nullable().describe("Its port on all of the host's addresses, if it is shared"),
  name: z.string().nullable(),
});
export type Forward = z.infer<typeof forward>;

export const portInfo = forward.extend({
  host_port: z.number().nullable().describe('Null if it is not forwarded'),
  url: z.string().nullable(),
  listening: z.boolean(),
  process: z.string().nullable().describe('The command line of what listens, as the guest tells it'),
  pid: z.number().nullable(),
  lan_url: z.string().nullable(),
  name_urls: z.array(z.string()).describe('Its addresses by name: HTTPS, then HTTP'),
});
export type PortInfo = z.infer<typeof portInfo>;

export const DEV_SUFFIXES = ['test', 'localhost'];
