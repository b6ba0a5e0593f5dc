import { describe, expect, test } from 'vitest';
import { scratch } from '../support/folders.js';
import { repository } from '../support/git.js';
import { freshHome, ON_JAIL } from '../support/home.js';
import { answerAsModel } from '../support/model-answers.js';
import { httpServer, TRUSTING } from '../support/outside.js';
import { read } from '../support/project.js';
import { standInRegistry } from '../support/registry.js';
import { onTerminal } from '../support/terminal.js';

/** Where `scripts/test-agents` has put the agents' packages. */
const PACKAGES = process.env.RIGYARD_TEST_AGENTS;
const KEY = 'the-real-key-0123456789';

const AGENTS = {
  claude: {
    variables: (url) => ({ ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: url }),
    headless: ['-p'],
    ready: 'shift+tab',
  },
  codex: {
    variables: (url) => ({ OPENAI_API_KEY: KEY, OPENAI_BASE_URL: `${url}/v1` }),
    headless: ['exec'],
    ready: 'YOLO',
  },
  gemini: {
    variables: (url) => ({ GEMINI_API_KEY: KEY, GOOGLE_GEMINI_BASE_URL: url, GEMINI_MODEL: 'gemini-2.5-pro' }),
    headless: ['-p'],
    ready: 'Type your message',
  },
  opencode: {
    variables: (url) => ({ ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: `${url}/v1` }),
    headless: ['run'],
    ready: 'Ask anything',
  },
};

describe.runIf(PACKAGES)('the real agents', () => {
  test.each(Object.entries(AGENTS))('%s', { timeout: 900_000 }, async (name, { variables, headless, ready }) => {
    const registry = await httpServer(standInRegistry(PACKAGES));
    const model = await httpServer(answerAsModel);
    const home = freshHome(ON_JAIL, { ...TRUSTING, npm_config_registry: `http://127.0.0.1:${registry.port}/` });
    await home.start();
    Object.assign(home.variables, variables(`http://localhost:${model.port}`), { HOME: scratch() });
    const cwd = repository();
    // The stand-in model cannot search for tools, which Claude Code would have it do.
    const ask = (prompt) =>
      home.cli(['agent', name, '--apply', '--env', 'ENABLE_TOOL_SEARCH=false', '--', ...headless, prompt], { cwd });

    const first = await ask('RUN<<(whoami; env) >made.txt>>');
    expect(first.status, first.stderr).toBe(0);
    expect(read(cwd, 'made.txt')).toMatch(/^user\n/);
    expect(read(cwd, 'made.txt')).not.toContain(KEY);
    expect(JSON.stringify(model.requests.find(({ body }) => body).headers)).toContain(KEY);
    const rig = home.yard.rig((await home.yard.rigs())[0].id);
    const kinds = (await home.events(rig, 'GuestReported')).map(({ data }) => data.kind);
    expect(kinds.filter((kind) => kind !== 'started')).toEqual(['prompt', 'tool', 'turn_ended']);

    await rig.exec('mkdir /tmp/site && echo "<title>Seen</title>" >/tmp/site/index.html');
    await rig.act({ action: 'job_start', command: 'python3 -m http.server -d /tmp/site 8123' });
    await rig.exec('until curl -s localhost:8123; do sleep 0.1; done');
    const browsed = await ask('CALL<<browser_use {"action": "navigate", "url": "http://localhost:8123/"}>>');
    expect(browsed.stdout, browsed.stderr).toMatch(/RESULT:.*Seen/s);

    const terminal = onTerminal(home, ['agent', name, '--slot', 'attended'], cwd);
    // For a line break, Codex takes an Enter that follows fast typing, and Gemini CLI one that follows a paste.
    await terminal.type(ready, name === 'gemini' ? 'SAY<<hello>>' : '\x1b[200~SAY<<hello>>\x1b[201~');
    await terminal.type('hello', '\r');
    await terminal.type('HEARD:hello', '\x1d');
    expect(await terminal.status).toBe(0);
    expect((await home.yard.rigs()).flatMap(({ asks }) => asks)).toEqual([]);
  });
});
