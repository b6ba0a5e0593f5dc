// Measures the figures of docs/performance.md. It needs Linux.
import { historyFigures } from './history.js';
import { rigFigures } from './rigs.js';

const figures = [...(await rigFigures()), ...(await historyFigures())];
console.log('| figure | measured | goal |\n|---|---|---|');
for (const { name, measured, goal, met } of figures)
  console.log(`| ${name} | ${measured} | ${goal}${met ? '' : ': MISSED'} |`);
process.exitCode = figures.every(({ met }) => met) ? 0 : 1;
