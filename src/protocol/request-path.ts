/** In a rule's path, any one segment. As the last segment, all that follows. */
export const ANY = '*';

/** Once it is decoded, a server may take a segment with one of these for several, for a part of one, or for "..". */
const AMBIGUOUS = /[/\\;?#\p{Cc}]|%[0-9a-f]{2}|%u[0-9a-f]{4}|^[. ]+$/iu;

function decoded(segment: string): string | undefined {
  try {
    return decodeURIComponent(segment);
  } catch {
    return undefined;
  }
}

/**
 * A path's segments as servers read them: with "." and ".." resolved, and no letter or digit escaped. Other escapes stay
 * as they were sent. Undefined if servers differ on what the path means.
 */
export function normalSegments(path: string): string[] | undefined {
  if (!/^\/[!-~]*$/.test(path) || path.includes('//')) return undefined;
  const segments: string[] = [];
  const sent = path.slice(1).split('/');
  for (const [index, segment] of sent.entries()) {
    const text = decoded(segment);
    if (text === '.' || text === '..') {
      if (text === '..' && segments.pop() === undefined) return undefined;
      if (index === sent.length - 1) segments.push('');
    } else if (text === undefined || AMBIGUOUS.test(text.normalize('NFKC'))) return undefined;
    else
      segments.push(
        segment.replaceAll(/%[2-7][0-9a-f]/gi, (escape) => /[\w.~-]/.exec(decodeURIComponent(escape))?.[0] ?? escape),
      );
  }
  return segments;
}

/** A normal segment's one spelling, in which rules are compared. It holds no wildcard, and nothing that parts a list of rules. */
export function spellSegment(segment: string): string {
  return encodeURI(decodeURIComponent(segment)).replaceAll(ANY, '%2A').replaceAll(',', '%2C');
}

/** Whether a rule's path takes in that path, or all of that other rule's. */
export function pathCovers(pattern: string, path: string): boolean {
  const wanted = path.split('/');
  const allowed = pattern.split('/');
  const fits = allowed.at(-1) === ANY ? wanted.length >= allowed.length : wanted.length === allowed.length;
  return fits && allowed.every((segment, index) => segment === ANY || segment === wanted[index]);
}
