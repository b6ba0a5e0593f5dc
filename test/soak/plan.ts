import fc from 'fast-check';

const OPENS_PER_KILL = 10;
const MOMENTS = ['open', 'work', 'close'];
const SERVERS = ['parent', 'worker', 'both'];
const GUESTS = ['qemu', 'agent'];
/** What a terminal rig does beside its command. */
const ERRANDS = ['terminal', 'port', 'fork', 'rewind', 'park', 'files', 'worktree'];
/** One open in this many is a browser's, and one a desktop's. */
const SCREEN_EVERY = 25;

const draws = fc.record({
  jail: fc.nat(3),
  errand: fc.nat(2 * ERRANDS.length - 1),
  place: fc.nat(OPENS_PER_KILL - 1),
  moment: fc.constantFrom(...MOMENTS),
  percent: fc.nat(99),
});

/** In the first half, four kills in five are of the server. In the second, one server lives on. */
function victimOf(round: number, rounds: number) {
  if (round >= Math.floor(rounds / 2)) return GUESTS[round % 2];
  return round % 5 === 4 ? GUESTS[round % 2] : SERVERS[(round - Math.floor(round / 5)) % 3];
}

/** A visit for each open. One in each ten has a kill, at `percent` of the time that its `moment` usually takes. */
export function planVisits(opens: number, seed: number) {
  const drawn = fc.sample(fc.noBias(draws), { seed, numRuns: opens });
  const rounds = Math.floor(opens / OPENS_PER_KILL);
  return drawn.map(({ jail, errand: pick, moment, percent }, index) => {
    const round = Math.floor(index / OPENS_PER_KILL);
    const struck = round < rounds && index % OPENS_PER_KILL === drawn[round * OPENS_PER_KILL].place;
    const surface = { 3: 'browser', 15: 'computer' }[index % SCREEN_EVERY] ?? 'terminal';
    let victim = struck ? victimOf(round, rounds) : undefined;
    // Only a command can kill the agent. A browser runs none, and nor does a rig that opens or closes.
    if (victim === 'agent' && surface === 'browser') victim = 'qemu';
    const kill = victim && { victim, moment: victim === 'agent' ? 'work' : moment, percent };
    const errand = surface === 'terminal' ? (ERRANDS[pick] ?? 'none') : surface;
    const needsQemu = victim === 'qemu' || errand === 'fork' || errand === 'rewind';
    return { key: `visit-${index}`, surface, backend: jail === 0 && !needsQemu ? 'jail' : 'qemu', errand, kill };
  });
}

export const isServer = (victim: string) => SERVERS.includes(victim);
