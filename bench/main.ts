// Measures the figures of docs/performance.md. It needs Linux. Arguments pick groups of them.
import { agentFigures } from './agent.js';
import { peerFigures } from './browser/beside-peer.js';
import { firstPageFigures } from './browser/first-page.js';
import { bystanderFigures } from './bystander.js';
import { checkpointFigures } from './checkpoints.js';
import { crowdFigures } from './crowd.js';
import { desktopFigures } from './desktop.js';
import type { Figure } from './figures.js';
import { forkFigures } from './forks.js';
import { gateFigures } from './gate.js';
import { historyFigures } from './history.js';
import { hostFigures } from './hosts.js';
import { hibernatedFigures, stepFigures, wakeFigures } from './lasting.js';
import { linkFigures } from './link.js';
import { replayFigures } from './replay.js';
import { rescueFigures } from './rescue.js';
import { rigFigures } from './rigs.js';
import { sandboxFigures } from './sandbox/beside-sandbox.js';
import { streamFigures } from './streamed-reply.js';
import { syncFigures } from './sync.js';
import { viewFigures } from './views.js';

const GROUPS = {
  rigs: rigFigures,
  link: linkFigures,
  forks: forkFigures,
  checkpoints: checkpointFigures,
  steps: stepFigures,
  wake: wakeFigures,
  hibernated: hibernatedFigures,
  agent: agentFigures,
  rescue: rescueFigures,
  sync: syncFigures,
  crowd: crowdFigures,
  bystander: bystanderFigures,
  sandbox: sandboxFigures,
  views: viewFigures,
  gate: gateFigures,
  stream: streamFigures,
  history: historyFigures,
  replay: replayFigures,
  peer: peerFigures,
  page: firstPageFigures,
  desktop: desktopFigures,
  hosts: hostFigures,
};
const named = process.argv.slice(2);
const figures: Figure[] = [];
for (const [name, measure] of Object.entries(GROUPS)) {
  if (named.length === 0 || named.includes(name)) figures.push(...(await measure()));
}
console.log('| figure | measured | goal |\n|---|---|---|');
for (const { name, measured, goal, met } of figures)
  console.log(`| ${name} | ${measured} | ${goal}${met ? '' : ': MISSED'} |`);
process.exitCode = figures.every(({ met }) => met) ? 0 : 1;
