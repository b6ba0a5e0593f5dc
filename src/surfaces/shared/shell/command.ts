import { constants } from 'node:os';
import { z } from 'zod';
import { type Command, describeShortage, SHORTAGES } from '../../../plugin/guest-side.js';
import { accountName, type Guest, LIMITS, textField } from '../../../plugin/index.js';
import { guestPath } from '../file-transfer.js';

const noNul = (text: string): boolean => !text.includes('\0');
const word = textField(LIMITS.commandBytes).refine(noNul, 'must not hold a NUL character');

export const userField = accountName.optional().describe("The account, such as user or root. Default: the rig's own");

const knowsUsers = new WeakSet<Guest>();

/** The agent of a machine that an earlier version saved would overlook the user, and run the command as root. */
export async function requireUsers(guest: Guest, user: string | undefined, signal: AbortSignal): Promise<void> {
  if (user === undefined || user === 'root' || knowsUsers.has(guest)) return;
  await guest.call('session.check', {}, z.unknown(), { signal });
  knowsUsers.add(guest);
}

/** The fields with which `exec` and `job_start` name what to run. */
export const commandFields = {
  command: word.min(1).optional().describe('A command line for bash'),
  argv: z.array(word).min(1).max(4096).optional().describe('A program and its arguments, run without a shell'),
  cwd: guestPath.optional().describe('The folder to run in'),
  env: z
    .record(z.string().regex(/^[^=\0]{1,256}$/, 'is not the name of a variable'), word)
    .optional()
    .describe('Variables to add'),
  user: userField,
};

type CommandInput = z.output<z.ZodObject<typeof commandFields>>;

export function requireOneCommand(input: CommandInput, context: z.RefinementCtx): void {
  if (input.command === undefined && input.argv === undefined)
    context.addIssue({ code: 'custom', path: ['command'], message: 'required, unless argv is given' });
  checkCommand(input, context);
}

export function checkCommand({ command, argv, env }: CommandInput, context: z.RefinementCtx): void {
  const refuse = (field: string, message: string): void => context.addIssue({ code: 'custom', path: [field], message });
  if (command !== undefined && argv !== undefined) refuse('argv', 'give either command or argv, not both');
  if (argv?.[0] === '') refuse('argv', 'its first word must name a program');
  for (const [field, value] of Object.entries({ argv, env })) {
    if (value && Buffer.byteLength(JSON.stringify(value)) > LIMITS.argumentsBytes) {
      refuse(field, `must be at most ${LIMITS.argumentsBytes} bytes in all`);
    }
  }
}

export function commandOf({ command = '', argv, cwd, env, user }: CommandInput): Command {
  return { argv: argv ?? ['bash', '-c', command], cwd, env, user };
}

export function recordCommand({ command, argv, cwd, env, user }: CommandInput): Record<string, unknown> {
  const lengths = Object.entries(env ?? {}).map(([name, value]) => [name, Buffer.byteLength(value)]);
  return { command, argv, cwd, user, env_bytes: env && Object.fromEntries(lengths) };
}

/** How a process ended, as a guest tells it. Nothing here is free text, so it can be quoted outside a fence. */
export const exitReply = z.object({
  exit_code: z.number().int().min(0).max(255).nullable(),
  signal: z.enum(Object.keys(constants.signals)).nullable(),
  ran_out_of: z.array(z.enum(SHORTAGES)).max(SHORTAGES.length).optional(),
});
type Exit = z.infer<typeof exitReply>;

export function describeExit({ exit_code, signal, ran_out_of = [] }: Exit): string {
  const how = exit_code === null ? `was killed by ${signal ?? 'a signal'}` : `exited with ${exit_code}`;
  return [how, ...ran_out_of.map(describeShortage)].join('. ');
}
