import { Readable } from 'node:stream';
import { pack } from 'tar-stream';
import type { Rig } from '../../client/rig.js';
import type { AgentFile, AgentSurroundings, CodingAgent } from '../../plugin/coding-agent.js';
import { MCP_PATH, OWN_HOST, REPORT_PATH, type ReportKind } from '../../protocol/agents.js';
import { remark } from '../output.js';
import { type HomeFile, readPersonalFiles } from './personal-files.js';
import { runStep } from './run-step.js';
import { textOf } from './settings-files.js';

const PROJECT = '/workspace';
const SHOWN_LEFT_OUT = 10;

const reportUrl = (kind: ReportKind): string => `http://${OWN_HOST}${REPORT_PATH}${kind}`;
const reportCommand = (kind: ReportKind): string =>
  `curl -q -s -m 30 --noproxy '*' -o /dev/null --data-binary @- ${reportUrl(kind)} || true`;

function filesOf(files: Record<string, AgentFile> = {}, mode: number, mtime: Date): HomeFile[] {
  return Object.entries(files).map(([path, file]) => ({ path, bytes: Buffer.from(textOf(path, file)), mode, mtime }));
}

function tarOf(files: readonly HomeFile[]): AsyncIterable<Uint8Array> {
  const tar = pack();
  for (const { path, bytes, mode, mtime } of files)
    tar.entry({ name: path.replace(/^\//, ''), mode, mtime }, Buffer.from(bytes));
  tar.finalize();
  return Readable.from(tar);
}

/** Writes the agent's settings and the person's own files into the rig. Gives the command that starts the agent. */
export async function setUpAgent(
  rig: Rig,
  agent: CodingAgent,
  given: Record<string, string>,
  signal: AbortSignal,
): Promise<{ argv: string[]; env: Record<string, string> }> {
  const names = agent.apis.flatMap(({ keyVariables }) => keyVariables);
  const keys = (await rig.secrets()).filter(({ name }) => names.includes(name));
  const env = { ...given, ...Object.fromEntries(keys.map(({ name, placeholder }) => [name, placeholder])) };
  const mcpUrl = `http://${OWN_HOST}${MCP_PATH}`;
  const surroundings: AgentSurroundings = { project: PROJECT, env, mcpUrl, reportUrl, reportCommand };
  const { args = [], env: own, files, firstFiles } = agent.setUp(surroundings);

  const personal = agent.personal ? await readPersonalFiles(agent.personal, process.env) : { files: [], leftOut: [] };
  for (const why of personal.leftOut.slice(0, SHOWN_LEFT_OUT)) remark(`${why}, so it is not copied into the rig.`);
  if (personal.leftOut.length > SHOWN_LEFT_OUT)
    remark(`${personal.leftOut.length - SHOWN_LEFT_OUT} more of your files for ${agent.name} are not copied.`);

  const failure = `The settings of ${agent.name} could not be written.`;
  const system = tarOf(filesOf(files, 0o644, new Date()));
  // A file that was changed in the rig since stays as it is. Any file there is newer than a first file.
  const home = tarOf([...filesOf(firstFiles, 0o600, new Date(1000)), ...personal.files]);
  await Promise.all([
    runStep(rig, { command: 'tar -xmf - -C /', user: 'root' }, { input: system, failure, signal }),
    runStep(
      rig,
      { command: 'tar -xf - -C ~ --keep-newer-files --warning=no-ignore-newer' },
      { input: home, failure, signal },
    ),
  ]);
  return { argv: [agent.program, ...args], env: { ...given, ...own } };
}
