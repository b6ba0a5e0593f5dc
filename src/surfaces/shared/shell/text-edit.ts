import { LIMITS, RigyardError } from '../../../plugin/index.js';

/**
 * Replaces exact text. It works on bytes, so the rest of a file stays as it was, whatever its encoding. A model writes
 * "\n" whichever ending a file uses, so in a file of CRLF lines both texts take those.
 */
export function replaceText(
  file: Buffer,
  edit: { old_text: string; new_text: string; replace_all: boolean },
): { bytes: Buffer; replacements: number } {
  const content = file.toString('latin1');
  const asBytes = (text: string): string => Buffer.from(text).toString('latin1');
  const asCrlf = (text: string): string => asBytes(text).replaceAll(/\r?\n/g, '\r\n');
  const onlyCrlf = content.includes('\r\n') && !/(?<!\r)\n/.test(content);
  const encode = onlyCrlf || !content.includes(asBytes(edit.old_text)) ? asCrlf : asBytes;

  const parts = content.split(encode(edit.old_text));
  const replacements = parts.length - 1;
  if (replacements === 0) {
    throw new RigyardError('invalid', 'old_text: it is not in the file. Read the file, and copy the text exactly.');
  }
  if (replacements > 1 && !edit.replace_all) {
    const fix = 'Give more of the text around it, or set replace_all.';
    throw new RigyardError('invalid', `old_text: it is in the file ${replacements} times. ${fix}`);
  }
  const replacement = encode(edit.new_text);
  if (content.length + replacements * replacement.length > 8 * LIMITS.textFieldBytes) {
    throw new RigyardError('too_large', 'new_text: the file would grow too large for an edit. Use exec.');
  }
  return { bytes: Buffer.from(parts.join(replacement), 'latin1'), replacements };
}
