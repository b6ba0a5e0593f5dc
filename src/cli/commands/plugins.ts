import type { Command } from 'commander';
import { findPlaces } from '../../home/places.js';
import type { Check } from '../../plugin-host/loading/check.js';
import { RigyardError } from '../../protocol/errors.js';
import { shellWord } from '../../protocol/shell-word.js';
import { addCommand } from '../command-tree.js';
import { detailsOf, summaryOf } from '../describe.js';
import { type JsonFlag, print, printJson, printResult, printTable, remark } from '../output.js';
import { hasTerminal, readSecret } from '../prompt.js';
import { withYard } from '../session.js';

const APPLY = 'To apply this to a running server, run `rigyard reload`.';

const manage = (): Promise<typeof import('../../plugin-host/loading/manage.js')> =>
  import('../../plugin-host/loading/manage.js');

const askSecret = async (plugin: string, secret: string, about = ''): Promise<void> =>
  (await manage()).setSecret(findPlaces(), plugin, secret, () =>
    readSecret(`The secret ${secret} of ${plugin}${about}: `),
  );

function reportFindings({ faults, warnings }: Check): void {
  for (const message of [...faults, ...warnings]) remark(message);
}

/** But for `reload`, these read this host's home, and start no server. */
export function addPluginCommands(program: Command): void {
  const commandNames = async (): Promise<string[]> => (await import('../plugin-commands.js')).namesIn(program);
  const check = async (secrets = true): Promise<Check> =>
    (await import('../../plugin-host/loading/check.js')).checkPlugins(findPlaces(), commandNames, secrets);

  program
    .command('describe')
    .description('print, as JSON, what each plugin provides: actions, commands, options, settings and secrets')
    .argument('[plugin]', 'default: all')
    .option('--text', 'print it for reading')
    .option('--json', 'print JSON, as is the default')
    .action(async (name: string | undefined, { text }: { text?: boolean }) => {
      const found = await check(false);
      reportFindings(found);
      const plugins = found.plugins.filter((each) => each.name === (name?.trim().toLowerCase() ?? each.name));
      if (name !== undefined && plugins.length === 0)
        throw new RigyardError('not_found', `No plugin "${name}" loads. \`rigyard plugin ls\` lists those that do.`);
      await (text ? print(plugins.map(detailsOf).join('\n\n')) : printJson({ plugins }));
    });

  addCommand(program, 'reload', 'have the server load its settings and plugins again, while rigs run on').action(
    ({ json }: JsonFlag) =>
      withYard(async (yard) => {
        const plugins = await yard.reload();
        for (const { name, faults } of (await yard.plugins()).health)
          for (const { message } of faults) remark(`${name} fails in ${message}`);
        await printResult({ json }, { plugins }, `Reloaded, with ${plugins.join(', ') || 'no plugins'}.`);
      }),
  );

  const group = program.command('plugin').description('make, list, check, add and remove plugins');

  group
    .command('new')
    .description('make a typed plugin with a test, in a new folder')
    .argument('<folder>', "its last part is the plugin's name")
    .action(async (typed: string) => {
      const { name, folder } = await (await import('../../plugin-host/loading/scaffold.js')).scaffold(typed);
      const path = shellWord(folder);
      await print(
        `The plugin ${name} is in ${folder}. Next:\n  npm test --prefix ${path}\n  rigyard plugin add ${path}\n  rigyard reload`,
      );
    });

  addCommand(group, 'ls', 'list the plugins that the home loads, and what is wrong with them').action(
    async ({ json }: JsonFlag) => {
      const found = await check();
      if (json) return printJson(found);
      await printTable(
        found.plugins,
        { NAME: ({ name }) => name, SOURCE: ({ source }) => source, PROVIDES: summaryOf },
        'No plugin loads.',
      );
      reportFindings(found);
    },
  );

  addCommand(
    group,
    'check',
    'find what would make a reload fail: plugins that do not load, name clashes, unordered hooks, bad settings',
  ).action(async ({ json }: JsonFlag) => {
    const found = await check();
    const { faults, warnings } = found;
    if (faults.length > 0) process.exitCode = 1;
    if (json) return printJson({ faults, warnings });
    reportFindings(found);
    if (faults.length === 0) await print('The set-up passes its check.');
  });

  group
    .command('add')
    .description('list a plugin in plugins.toml. It is trusted code, and runs at once')
    .argument('<source>', 'a path that starts with ./ or /, a package, or a built-in such as rigyard/webhooks')
    .action(async (source: string) => {
      const { name, secrets, hooks } = await (await manage()).addPlugin(findPlaces(), source, commandNames);
      await print(
        `${name} is added${hooks.length > 0 ? ', as a policy: if it fails to load, the server will not start' : ''}. ${APPLY}`,
      );
      for (const secret of secrets)
        if (!secret.optional && !process.env[secret.variable] && hasTerminal())
          await askSecret(name, secret.name, ` (${secret.description})`);
      reportFindings(await check());
    });

  group
    .command('rm')
    .description('remove a plugin from plugins.toml')
    .argument('<plugin>', 'its name, or its source')
    .option('--purge', 'also delete its folders, secrets and wake-ups')
    .action(async (typed: string, { purge = false }: { purge?: boolean }) =>
      print(`${await (await manage()).removePlugin(findPlaces(), typed, purge)} is removed. ${APPLY}`),
    );

  group
    .command('secret')
    .description("set one of a plugin's secrets. Its value is read from the terminal, or from stdin")
    .argument('<plugin>')
    .argument('<name>')
    .action(async (plugin: string, name: string) => {
      await askSecret(plugin.trim().toLowerCase(), name.trim().toLowerCase());
      await print(`The secret is set. ${APPLY}`);
    });
}
