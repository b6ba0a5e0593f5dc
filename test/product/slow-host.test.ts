import { expect, onTestFinished, test, vi } from 'vitest';
import { findPlaces } from '../../src/home/places.js';
import { WorkerProcess } from '../../src/main/serve/worker-process.js';
import { scratch } from '../support/folders.js';

vi.mock('../../src/adapters/host/host-speed.js', () => ({ atHostSpeed: (ms: number) => ms * 10 }));

function checkAfter(minutes: number) {
  const worker = new WorkerProcess(findPlaces({ RIGYARD_HOME: scratch() }), () => {});
  onTestFinished(() => worker.kill());
  vi.useFakeTimers({ toFake: ['setTimeout'] });
  const checked = worker.checked();
  vi.advanceTimersByTime(minutes * 60_000);
  vi.useRealTimers();
  return checked;
}

test('on a host that is ten times slower, a server has ten times as long to load', async () => {
  await expect(checkAfter(9)).resolves.toMatchObject({ type: 'checked' });
  await expect(checkAfter(10)).rejects.toThrow('did not load within 10m');
});
