import { Rigyard } from '../../src/client/index.js';
import { type Host, RIGYARD_HOME } from './host.js';
import { until } from './wait.js';

/** The gate's check serves `a.test` and `b.test`. A spare machine would take the one processor from the checks. */
export const SETTINGS = `rigs.memory_budget = "5GB"
pool.size = 0
gate.hosts = { "a.test" = "127.0.0.1", "b.test" = "127.0.0.1" }
`;

/** Waits for a server other than `previous`, and connects the SDK to it. The SDK runs on this machine. */
export async function connect(host: Host, previous?: number, assertAlive = async () => {}) {
  const { url, token, pid } = await until(async () => {
    await assertAlive();
    const { status, stdout } = await host.attempt(['cat', `${RIGYARD_HOME}/server.json`]);
    const file = status === 0 ? JSON.parse(stdout) : undefined;
    return file?.pid !== previous && file;
  });
  const port = await host.tunnel('-L', Number(new URL(url).port));
  return { pid, yard: new Rigyard({ url: `http://127.0.0.1:${port}`, token }) };
}

/** Runs `rigyard serve` as the ordinary user. */
export async function serve(host: Host, previous?: number) {
  let outcome;
  const ended = host.attempt(['rigyard', 'serve', '--port', '0']).then((found) => (outcome = found));
  const server = await connect(host, previous, async () => {
    if (outcome) throw new Error(`The server ended: ${outcome.stderr}`);
  });
  const stop = async (signal = 'TERM') => {
    await host.run(['bash', '-c', `kill -${signal} ${server.pid}`]);
    return ended;
  };
  return { ...server, stop };
}
