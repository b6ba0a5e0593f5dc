import type { Command } from 'commander';
import { findPlaces, inHome } from '../../home/places.js';
import type { Settings } from '../../home/settings/settings.js';
import { isFault } from '../../protocol/admin.js';
import { describeFinding } from '../../protocol/plugins.js';
import { addCommand } from '../command-tree.js';
import { withMirrorPrompt } from '../mirror-prompt.js';
import { type JsonFlag, print, printJson, printResult, remark } from '../output.js';
import { withProgress } from '../progress.js';
import { interruption, withYard } from '../session.js';

// These commands work on this host, not through a server. Each loads only what it needs, so that all start quickly.

type SetupFlags = JsonFlag & { backend?: string; update?: boolean; apparmor?: boolean; mirror?: string };

export async function readSettings(): Promise<Settings> {
  const { settings, findings } = await (await import('../../plugin-host/loading/set-up.js')).loadSetup(findPlaces());
  for (const warning of [...findings.map(describeFinding), ...settings.warnings]) remark(warning);
  return settings;
}

export function addHostCommands(program: Command): void {
  program
    .command('serve')
    .description('run the server')
    .option('--port <n>', '0 picks a free one')
    .option('--host <address>', 'default: loopback')
    .option('--rebuild', "rebuild the server's lists and indexes from the event log")
    .action(async (flags: { port?: string; host?: string; rebuild?: boolean }) => {
      const places = findPlaces();
      const ready = (url: string): void =>
        remark(`Listening on ${url}. The owner's token is in ${inHome(places, 'server')}.`);
      await (await import('../../main/serve/parent.js')).serve(places, { ...flags, warn: remark, ready });
    });

  addCommand(program, 'setup', 'install system packages, and build images and templates ahead of first use')
    .argument('[surface...]', 'surfaces or engines (default: all)')
    .option('--backend <name>', 'default: the one in the settings')
    .option('--update', "build the images again, with today's packages")
    .option('--apparmor', "load the AppArmor profile for Rigyard's jailer without asking")
    .option('--mirror <url>', 'build images from this mirror of Debian, now and from now on')
    .action(async (surfaces: string[], { json, ...flags }: SetupFlags) => {
      const { setUp } = await import('../../maintenance/setup.js');
      const request = { surfaces, ...flags, report: remark, signal: interruption() };
      const settings = await readSettings();
      const ready = await withMirrorPrompt({ mayAsk: () => true, signal: request.signal }, () =>
        withProgress('setting up', () => setUp(findPlaces(), settings, request)),
      );
      await printResult({ json }, { ready }, `Ready: ${ready.join(', ')}.`);
    });

  addCommand(program, 'bridge', 'install WebDriverAgent, through which ios rigs are driven')
    .argument('<sha256>', "its file's checksum, from its publisher. `rigyard doctor` names the file")
    .action((sha256: string, { json }: JsonFlag) =>
      withYard(async (yard) => {
        const offers = await withProgress('installing the bridge', () => yard.installBridge('ios', { sha256 }));
        const lacking = offers.flatMap(({ available, detail, fix }) => (available ? [] : [detail, fix]));
        await printResult({ json }, { offers }, ['The bridge is installed.', ...lacking].join(' '));
      }),
    );

  addCommand(program, 'doctor', 'say what works on this host, and how to fix what does not').action(
    async ({ json }: JsonFlag) => {
      const places = findPlaces();
      const { checkHost } = await import('../../maintenance/host-checks.js');
      const settings = await readSettings();
      const checks = await withProgress('checking this host', () => checkHost(places, settings));
      const logFault = await withProgress(
        'checking the log',
        (await import('../../maintenance/check-home.js')).glanceAtLog,
      );
      if (checks.some(isFault)) process.exitCode = 1;
      if (json) return printJson({ ...places, checks, log_fault: logFault });
      const lines = checks.map((check) => {
        const where = check.backend === check.surface ? '' : ` on ${check.backend}${check.default ? ' (default)' : ''}`;
        const what = `${check.surface}${check.engine ? ` (${check.engine})` : ''}${where}`;
        return check.available
          ? `${what}: available. ${check.detail}`
          : `${what}: not available. ${check.detail}\n  Fix: ${check.fix}`;
      });
      for (const warning of new Set(checks.flatMap((check) => check.warning ?? []))) lines.push(`warning: ${warning}`);
      if (logFault) lines.push(`log: damaged. ${logFault} The server skips each damaged event.`);
      return print([...lines, `home: ${places.home}`, `cache: ${places.cache}`].join('\n'));
    },
  );
}
