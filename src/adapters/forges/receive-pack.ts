/** The parts of git's protocol for a push that the gate has to read. */

export interface RefUpdate {
  ref: string;
  old_commit: string;
  new_commit: string;
}

const MAX_UPDATES = 1000;
const MAX_COMMAND_BYTES = 1024 * 1024;
const COMMAND = /^([0-9a-f]{40}|[0-9a-f]{64}) ([0-9a-f]{40}|[0-9a-f]{64}) ([^\p{Cc} ]{1,1024})\n?(?:\0(.*))?$/su;
const SHALLOW = /^shallow [0-9a-f]{40,64}\n?$/;

/** The lines before the first flush packet, or undefined if that has not come. Throws for bytes that are no packets. */
function linesIn(bytes: Buffer): Buffer[] | undefined {
  const lines: Buffer[] = [];
  for (let start = 0; start + 4 <= bytes.length; ) {
    const digits = bytes.toString('latin1', start, start + 4);
    const length = Number.parseInt(digits, 16);
    if (digits === '0000') return lines;
    if (!/^[0-9a-f]{4}$/i.test(digits) || length <= 4) throw new Error("it is not in git's protocol");
    lines.push(bytes.subarray(start + 4, (start += length)));
  }
  return undefined;
}

export interface Push {
  updates: RefUpdate[];
  capabilities: string[];
}

/** Reads the commands that lead a push. Undefined while they are not all there; throws if they cannot be read. */
export function parsePush(bytes: Buffer): Push | undefined {
  const lines = linesIn(bytes);
  if ((lines?.length ?? 0) > MAX_UPDATES || (!lines && bytes.length > MAX_COMMAND_BYTES)) {
    throw new Error(`it changes more than ${MAX_UPDATES} refs`);
  }
  if (!lines) return undefined;
  const push: Push = { updates: [], capabilities: [] };
  for (const line of lines.map(String).filter((each) => !SHALLOW.test(each))) {
    const [, old_commit, new_commit, ref, capabilities] = COMMAND.exec(line) ?? [];
    if (!old_commit || !new_commit || !ref) throw new Error('it is signed, or has a command that is not a ref update');
    push.updates.push({ ref, old_commit, new_commit });
    push.capabilities.push(...(capabilities?.trim().split(' ') ?? []));
  }
  return push;
}

const hasBands = ({ capabilities }: Push): boolean => capabilities.some((name) => name.startsWith('side-band'));

/** The refs that a forge's report says it did not update. A ref that it does not report on counts as updated. */
export function rejectedRefs(push: Push, report: Buffer): Set<string> {
  try {
    const outer = linesIn(report) ?? [];
    const inner = outer.filter(([band]) => band === 1).map((line) => line.subarray(1));
    const lines = hasBands(push) ? (linesIn(Buffer.concat(inner)) ?? []) : outer;
    return new Set(lines.flatMap((line) => /^ng (\S+)/.exec(String(line))?.[1] ?? []));
  } catch {
    return new Set(); // It is no report.
  }
}

function packet(bytes: Buffer): Buffer {
  return Buffer.concat([Buffer.from((bytes.length + 4).toString(16).padStart(4, '0')), bytes]);
}

/** A report that rejects every ref, whose reason git shows. */
export function rejection(push: Push, why: string): Buffer {
  const flush = Buffer.from('0000');
  const lines = ['unpack ok', ...push.updates.map(({ ref }) => `ng ${ref} ${why}`)];
  const report = [...lines.map((line) => packet(Buffer.from(`${line}\n`))), flush];
  if (!hasBands(push)) return Buffer.concat(report);
  return Buffer.concat([...report.map((part) => packet(Buffer.concat([Buffer.of(1), part]))), flush]);
}
