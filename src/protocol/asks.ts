import { z } from 'zod';
import { author } from './principal.js';

/** The answers to an ask for hosts. */
export const EGRESS_MEANINGS: Record<string, string> = {
  once: 'for this rig, until it closes',
  conversation: 'for all rigs of this conversation',
  always: 'for all rigs of the workspace',
  no: 'not now',
};
/** The answers to an ask about one request. The others are for the rule that would allow it. */
const REQUEST_MEANINGS: Record<string, string> = { yes: 'only this request', ...EGRESS_MEANINGS };
export const APPROVAL_ANSWERS = ['yes', 'no'] as const;

/** What an ask puts to a person. */
export const question = z.object({
  topic: z.enum(['egress', 'request', 'push', 'native', 'phone', 'folder', 'question', 'policy', 'plugin']),
  question: z.string(),
  reason: z.string().nullable().describe("In the asker's own words"),
  choices: z.array(z.string()).nullable().describe('Null if the answer is a line of text'),
  several: z.literal(true).optional().describe('Whether the answer can be any number of the choices'),
  allow: z.array(z.string()).describe('The rules that an ask for hosts, or about a request, would add'),
  person: z.string().nullable().describe('The one person who may answer, if not any member may'),
});
export type Question = z.infer<typeof question>;

export const askInfo = question.extend({
  id: z.string(),
  rig: z.string(),
  state: z.enum(['pending', 'answered', 'closed']),
  asked_by: author,
  asked_at: z.string(),
  answer: z.string().nullable(),
  picked: z.array(z.string()).optional().describe('With `several`: the answer as a list'),
  expires_at: z.string().optional().describe('When the rules that the answer added expire'),
  answered_by: author.nullable(),
});
export type AskInfo = z.infer<typeof askInfo>;

/** Whether some answers to the ask add egress rules. */
export const isForRules = ({ topic }: Pick<Question, 'topic'>): boolean => topic === 'egress' || topic === 'request';

/** A line for each choice of such an ask, which says what it does. */
export function meaningsOf({ topic, choices, allow }: Question): string[] {
  if (!isForRules({ topic })) return [];
  const rule = (choice: string): string =>
    topic === 'request' && choice !== 'yes' && choice !== 'no' ? `allow ${allow.join(', ')} ` : '';
  return (choices ?? []).map((choice) => `${choice}: ${rule(choice)}${REQUEST_MEANINGS[choice]}`);
}

/** The choice that was meant by what a person typed: itself in any letter case, or its start if no other has that. */
export function matchChoice(choices: readonly string[], typed: string): string | undefined {
  const fold = (text: string): string => text.trim().toLowerCase();
  const meant = fold(typed).replace(/^this (?=conversation$)/, '');
  const exact = choices.find((choice) => choice === typed) ?? choices.find((choice) => fold(choice) === meant);
  const starting = choices.filter((choice) => meant !== '' && fold(choice).startsWith(meant));
  return exact ?? (starting.length === 1 ? starting[0] : undefined);
}

/** The choices that hold each of the typed words. */
export function filterChoices(choices: readonly string[], typed: string): string[] {
  const words = typed.toLowerCase().split(/\s+/);
  return choices.filter((choice) => words.every((word) => choice.toLowerCase().includes(word)));
}
