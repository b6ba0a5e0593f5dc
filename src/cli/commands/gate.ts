import { type Command, Option } from 'commander';
import type { Rigyard } from '../../client/rigyard.js';
import type { AskInfo } from '../../protocol/asks.js';
import { type EgressInfo, type SharedRules, splitRules } from '../../protocol/egress.js';
import { invalid, parseInput, RigyardError } from '../../protocol/errors.js';
import { describeAuthor } from '../../protocol/principal.js';
import type { RulesChange } from '../../protocol/requests.js';
import { may } from '../../protocol/rights.js';
import { addCommand } from '../command-tree.js';
import { type Columns, type JsonFlag, print, printJson, printTable, remark } from '../output.js';
import { hasTerminal, promptFor } from '../prompt.js';
import { findRig, interruption, withYard } from '../session.js';

interface AllowFlags extends JsonFlag {
  rig?: string;
  conversation?: string;
  workspace?: string;
  remove?: boolean;
  for?: string;
}

const sourceOf = ({ rig, conversation }: AllowFlags): string =>
  rig === undefined ? (conversation === undefined ? 'workspace' : 'conversation') : 'rig';

const ASK_COLUMNS: Columns<AskInfo> = {
  ID: (ask) => ask.id,
  RIG: (ask) => ask.rig,
  BY: (ask) => describeAuthor(ask.asked_by),
  QUESTION: (ask) => ask.question,
  REASON: (ask) => ask.reason,
};

/** The server passes over a rule that is not there. A person who removes one should know that it may still apply. */
async function changeOf(typed: string[], flags: AllowFlags, before: () => Promise<SharedRules>): Promise<RulesChange> {
  const named = parseInput((await import('../../protocol/egress-rules.js')).egressRules, typed, ['rule']);
  if (!flags.remove) return { add: named, expires_in: flags.for };
  const { allow: rules } = await before();
  const missing = named.find((rule) => !rules.includes(rule));
  if (missing === undefined) return { remove: named };
  throw new RigyardError(
    'not_found',
    `${missing} is not among the ${sourceOf(flags)}'s own rules: ${rules.join(', ') || 'none'}. \`rigyard allow --rig RIG\` shows where each of a rig's rules comes from.`,
  );
}

async function allow(yard: Rigyard, typed: string[], flags: AllowFlags): Promise<void> {
  const rig = flags.rig === undefined ? undefined : await findRig(yard, flags.rig);
  const scope = { workspace: flags.workspace, conversation: flags.conversation };
  const read = (): Promise<SharedRules & Partial<EgressInfo>> => rig?.egress() ?? yard.egress(scope);
  const change = typed.length > 0 ? await changeOf(typed, flags, read) : undefined;
  const egress: Awaited<ReturnType<typeof read>> = await (change
    ? (rig?.changeEgress(change) ?? yard.changeEgress(change, scope))
    : read());
  if (flags.json) return printJson(egress);
  const sources = {
    [sourceOf(flags)]: egress.allow,
    ...egress.inherited,
    '--host-port': egress.host_ports?.map((port) => `localhost:${port}`) ?? [],
  };
  const rows = Object.entries(sources).flatMap(([source, rules]) => rules.map((rule) => ({ rule, source })));
  const columns: Columns<(typeof rows)[number]> = { RULE: ({ rule }) => rule, FROM: ({ source }) => source };
  const { expiring } = egress;
  if (expiring)
    columns.EXPIRES = (row) =>
      expiring.find(({ rule, source }) => rule === row.rule && source === row.source)?.expires_at;
  return printTable(rows, columns, 'There are no rules here.');
}

async function answerAsks(yard: Rigyard, { json }: JsonFlag): Promise<void> {
  const [asks, me] = await Promise.all([yard.asks(), yard.me()]);
  if (json) return printJson({ asks });
  const mine = asks.filter(({ person }) => may(me, 'answer_asks') && (person ?? me.name) === me.name);
  if (!hasTerminal() || mine.length === 0) {
    await printTable(asks, ASK_COLUMNS, 'No ask is waiting.');
    if (mine.length > 0) remark('To answer, run `rigyard asks` on a terminal.');
    return;
  }
  const signal = interruption();
  remark('Ctrl+D skips an ask.');
  for (const ask of mine) {
    signal.throwIfAborted();
    const rig = yard.rig(ask.rig);
    await promptFor(rig, ask, signal);
    const { answer, answered_by } = await rig.askInfo(ask.id);
    if (answered_by) await print(`${ask.id}: ${answered_by.name} answered ${answer}.`);
  }
}

export function addGateCommands(program: Command): void {
  addCommand(
    program,
    'allow',
    'show, add or remove egress rules: of the workspace, unless a rig or a conversation is named',
  )
    .argument(
      '[rule...]',
      'such as npm, public, example.com, example.com:5432, *.example.com or "GET example.com/v1/*"',
    )
    .addOption(new Option('--rig <rig>', 'one rig').conflicts(['conversation', 'workspace']))
    .option('--conversation <id>', "one conversation's rigs")
    .option('--workspace <name>', 'default: yours')
    .addOption(new Option('--for <time>', 'let the rules expire after this long, such as 10m').conflicts('remove'))
    .option('--remove', 'remove the rules, and end the connections that they allowed')
    .action((words: string[], flags: AllowFlags) => {
      const rules = splitRules(words.join(' '));
      if (flags.remove && rules.length === 0) throw invalid('--remove: name the rules to remove.');
      if (flags.for !== undefined && rules.length === 0) throw invalid('--for: name the rules that are to expire.');
      return withYard((yard) => allow(yard, rules, flags));
    });

  program
    .command('asks')
    .description('answer the questions that agents and Rigyard have for you. Without a terminal, only list them')
    .option('--json', 'list them as JSON')
    .action((flags: JsonFlag) => withYard((yard) => answerAsks(yard, flags)));
}
