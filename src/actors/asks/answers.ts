import { filterChoices, matchChoice, type Question } from '../../protocol/asks.js';
import { invalid, parseInput } from '../../protocol/errors.js';
import { duration } from '../../protocol/fields.js';
import { LIMITS } from '../../protocol/limits.js';

/** Splits a text at its commas, except those within a choice. */
function partsOf(choices: readonly string[], typed: string): string[] {
  const known = new Set(choices.map((choice) => choice.toLowerCase()));
  const span = Math.max(...choices.map((choice) => choice.split(',').length));
  const parts: string[] = [];
  for (const pieces = typed.split(','); pieces.length > 0; ) {
    const last = pieces.slice(0, span).findLastIndex((_, index) =>
      known.has(
        pieces
          .slice(0, index + 1)
          .join()
          .trim()
          .toLowerCase(),
      ),
    );
    parts.push(pieces.splice(0, Math.max(last, 0) + 1).join());
  }
  return parts.filter((part) => part.trim() !== '');
}

/** Reads an answer such as "once for 10m", or "once 10m". */
export function withoutDuration(typed: string[]): { words: string[]; forMs: number | undefined } {
  const [, word, time] = /^(\D+?) (?:for )?(\d.*)$/i.exec(typed.join().trim().replaceAll(/\s+/g, ' ')) ?? [];
  return word ? { words: [word], forMs: parseInput(duration, time, ['answer']) } : { words: typed, forMs: undefined };
}

/** The choices that a typed answer names, as the ask spells them. Throws if it names anything else. */
export function pickedIn({ choices, several }: Question, typed: string[]): string[] {
  if (!several && typed.length !== 1) throw invalid('answer: this ask takes one answer.');
  if (!choices) return typed;
  const words = several ? typed.flatMap((each) => partsOf(choices, each)) : typed;
  const picked = words.map((word) => {
    const choice = matchChoice(choices, word);
    if (choice !== undefined) return choice;
    const near = filterChoices(choices, word);
    const shown = LIMITS.askChoices;
    const listed = near.length > 0 && choices.length > shown ? near : choices;
    const more = listed.length > shown ? `, and ${listed.length - shown} more` : '';
    throw invalid(`answer: expected one of ${listed.slice(0, shown).join(', ')}${more}`);
  });
  return choices.filter((choice) => picked.includes(choice));
}
