import { type Command, Option } from 'commander';
import { invalid, RigyardError } from '../../protocol/errors.js';
import type { AuditEvent, AuditFilter, HistoryEvent } from '../../protocol/history.js';
import { describeAuthor } from '../../protocol/principal.js';
import { addCommand } from '../command-tree.js';
import { type Columns, type JsonFlag, printJson, printList, printTable, remark } from '../output.js';
import { printCounted, Progress } from '../progress.js';
import { findRig, withRig, withYard } from '../session.js';
import { RIG_COLUMNS } from './rigs.js';
import { addVerifyCommands } from './verify.js';

const DETAIL_CHARS = 160;
const UNSHOWN = new Set(['action_id', 'view_id', 'machine_id', 'mutates']);

function factsOf(data: object): string[] {
  return Object.entries(data).flatMap(([key, value]: [string, unknown]) => {
    if (UNSHOWN.has(key) || value === null || value === false || (Array.isArray(value) && value.length === 0))
      return [];
    if (key === 'host' && typeof value === 'object' && 'name' in value) return factsOf({ host: value.name });
    if (typeof value === 'object' && !Array.isArray(value)) return factsOf(value);
    if (key === 'mode' && typeof value === 'number') return [`mode=${value.toString(8)}`];
    return [`${key}=${typeof value === 'string' && /^\S+$/.test(value) ? value : JSON.stringify(value)}`];
  });
}

function detailOf({ data }: HistoryEvent): string {
  const text = factsOf(data).join(' ');
  return text.length > DETAIL_CHARS ? `${text.slice(0, DETAIL_CHARS)}…` : text;
}

const EVENT_COLUMNS: Columns<HistoryEvent> = {
  AT: ({ at }) => at.replace(/\.\d+Z$/, 'Z'),
  BY: ({ by }) => describeAuthor(by),
  EVENT: ({ type }) => type,
  DETAIL: detailOf,
};

async function all<T>(events: AsyncIterable<T>): Promise<T[]> {
  using progress = new Progress('reading the log');
  const found: T[] = [];
  for await (const event of events) if (found.push(event) % 1000 === 0) progress.reach(`${found.length} events`);
  return found;
}

export function addHistoryCommands(program: Command): void {
  addCommand(program, 'history', 'show what happened to a rig, live or closed')
    .argument('<rig>')
    .option('--at <version>', 'show the rig as it stood after that event')
    .action((id: string, { at, json }: JsonFlag & { at?: string }) =>
      withRig(id, async (rig) => {
        if (at === undefined) {
          const events = await all(rig.history());
          return json
            ? printJson({ events })
            : printTable(events, { '#': ({ version }) => version, ...EVENT_COLUMNS }, '');
        }
        if (!/^\s*\d+\s*$/.test(at)) throw invalid('--at: expected the number of an event');
        const { version } = await rig.info();
        if (Number(at) < 1 || Number(at) > version)
          throw new RigyardError('not_found', `--at: this rig has events 1 to ${version}.`);
        const info = await rig.info(Number(at));
        return json ? printJson(info) : printTable([info], RIG_COLUMNS, '');
      }),
    );

  const audit = program
    .command('audit')
    .enablePositionalOptions()
    .description('show who did what, across rigs')
    .option('--rig <rig>')
    .option('--by <name>', 'only events that this person or agent caused')
    .option('--person <name>', 'that person, or any of their agents')
    .option('--agent <name>')
    .option('--host <name>', 'only connections, pushes and visits to this host')
    .option('--commit <id>', 'only pushes and carry-backs of this commit')
    .option('--type <event>', 'such as ActionStarted')
    .option('--conversation <id>')
    .option('--workspace <name>')
    .option('--since <time>', 'such as 2h, 2030-01-31 or 2030-01-31T09:00Z')
    .option('--until <time>')
    .addOption(
      new Option('--format <format>', 'export the events in this format').choices(['csv', 'jsonl']).conflicts('json'),
    )
    .option('--json', 'print JSON')
    .action(({ format, json, ...flags }: JsonFlag & AuditFilter & { format?: 'csv' | 'jsonl' }) =>
      withYard(async (yard) => {
        const filter = { ...flags, rig: flags.rig && (await findRig(yard, flags.rig)).id };
        if (format) {
          return printCounted('exporting', await yard.exportAudit(format, filter));
        }
        const events = await all(yard.audit(filter));
        const columns: Columns<AuditEvent> = { RIG: ({ rig }) => rig, ...EVENT_COLUMNS };
        await printList({ json }, 'events', events, columns, 'No events match.');
        const type = flags.type?.trim().toLowerCase();
        const { EVENT_TYPES } = await import('../../events/all-types.js');
        if (type && !EVENT_TYPES.some((each) => each.toLowerCase() === type))
          remark(`The types are ${EVENT_TYPES.join(', ')}.`);
      }),
    );
  addVerifyCommands(audit);
}
