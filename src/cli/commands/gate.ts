import { type Command, Option } from 'commander';
import type { Rigyard } from '../../client/rigyard.js';
import type { AskInfo } from '../../protocol/asks.js';
import { invalid, parseInput, RigyardError } from '../../protocol/errors.js';
import { describeAuthor } from '../../protocol/principal.js';
import { may } from '../../protocol/rights.js';
import { addCommand } from '../command-tree.js';
import { collectWords } from '../opening.js';
import { type Columns, type JsonFlag, print, printJson, printTable, remark } from '../output.js';
import { hasTerminal, promptFor } from '../prompt.js';
import { findRig, interruption, withYard } from '../session.js';

interface AllowFlags extends JsonFlag {
  rig?: string;
  conversation?: string;
  workspace?: string;
  remove?: boolean;
}

const ASK_COLUMNS: Columns<AskInfo> = {
  ID: (ask) => ask.id,
  RIG: (ask) => ask.rig,
  BY: (ask) => describeAuthor(ask.asked_by),
  QUESTION: (ask) => ask.question,
  REASON: (ask) => ask.reason,
};

async function changed(rules: string[], typed: string[], scope: string, remove = false): Promise<string[]> {
  const named = parseInput((await import('../../protocol/egress-rules.js')).egressRules, typed, ['rule']);
  const missing = remove && named.find((rule) => !rules.includes(rule));
  if (missing)
    throw new RigyardError(
      'not_found',
      `${missing} is not among the ${scope}'s own rules: ${rules.join(', ') || 'none'}. \`rigyard allow --rig RIG\` shows where each of a rig's rules comes from.`,
    );
  return remove ? rules.filter((rule) => !named.includes(rule)) : [...rules, ...named];
}

async function allow(yard: Rigyard, typed: string[], { json, remove, rig: id, ...scope }: AllowFlags): Promise<void> {
  let sources: Record<string, string[]>;
  if (id === undefined) {
    const source = scope.conversation === undefined ? 'workspace' : 'conversation';
    const before = await yard.rules(scope);
    const rules = typed.length > 0 ? await yard.setRules(await changed(before, typed, source, remove), scope) : before;
    if (json) return printJson({ allow: rules });
    sources = { [source]: rules };
  } else {
    const rig = await findRig(yard, id);
    const before = await rig.egress();
    const egress = typed.length > 0 ? await rig.setEgress(await changed(before.allow, typed, 'rig', remove)) : before;
    if (json) return printJson(egress);
    sources = {
      rig: egress.allow,
      ...egress.inherited,
      '--host-port': egress.host_ports.map((port) => `localhost:${port}`),
    };
  }
  const rows = Object.entries(sources).flatMap(([from, rules]) => rules.map((rule) => ({ rule, from })));
  return printTable(rows, { RULE: ({ rule }) => rule, FROM: ({ from }) => from }, 'There are no rules here.');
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
    .argument('[rule...]', 'such as npm, example.com, example.com:5432 or *.example.com', collectWords)
    .addOption(new Option('--rig <rig>', 'one rig').conflicts(['conversation', 'workspace']))
    .option('--conversation <id>', "one conversation's rigs")
    .option('--workspace <name>', 'default: yours')
    .option('--remove', 'remove the rules, and end the connections that they allowed')
    .action((rules: string[] | undefined, flags: AllowFlags) => {
      if (flags.remove && !rules?.length) throw invalid('--remove: name the rules to remove.');
      return withYard((yard) => allow(yard, rules ?? [], flags));
    });

  program
    .command('asks')
    .description('answer the questions that agents and Rigyard have for you. Without a terminal, only list them')
    .option('--json', 'list them as JSON')
    .action((flags: JsonFlag) => withYard((yard) => answerAsks(yard, flags)));
}
