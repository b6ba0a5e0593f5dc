import { NoRoom } from '../../src/actors/host/machine.js';
import { unlessAborted } from '../../src/protocol/abort.js';

export const SNAPSHOT_BYTES = 1024 ** 3;

/** Machines in memory. A snapshot holds a copy of its machine's `memory`. */
export class FakeBackend {
  name = 'fake';
  enclosure = 'vm';
  machines = new Map();
  saved = new Map();
  started = 0;
  /** A boot waits for this. */
  boot: Promise<unknown> = Promise.resolve();
  /** The pause of a save waits for this. */
  pause: Promise<unknown> = Promise.resolve();
  /** The snapshots that have a disk alone. */
  salvaged = new Set();
  check = async () => ({ available: true, detail: '' });
  prepare = async () => {};
  usage = async () => new Map();
  list = async () => [...this.machines.keys()];
  adopt = async (id) => {
    const machine = this.machines.get(id);
    if (!machine || machine.hasEnded) throw new Error('gone');
    return Object.assign(machine, { frozen: false });
  };
  salvage = async (id, snapshot) => {
    this.saved.set(snapshot, Object.assign(this.machines.get(id), { hasEnded: true }).memory);
    this.salvaged.add(snapshot);
  };
  destroy = async (id) => (this.machines.delete(id) ? 'the last words' : '');
  snapshots = {
    list: async () => [...this.saved.keys()],
    bytes: async (ids = [...this.saved.keys()]) => new Set(ids).size * SNAPSHOT_BYTES,
    flush: async () => {},
    remove: async (id) => void this.saved.delete(id),
  };

  async start(_spec, report, signal) {
    report('warming');
    await unlessAborted(this.boot, signal);
    const machine = { id: `m${++this.started}`, accelerator: null, image: null, frozen: false, memory: '' };
    Object.assign(machine, {
      lost: new Promise((lose) => Object.assign(machine, { lose })),
      onStream: () => {},
      probeWork: async () => machine.work ?? null,
      freeze: async () => void Object.assign(machine, { frozen: true }),
      thaw: async () => void Object.assign(machine, { frozen: false }),
      makeDurable: async () => void Object.assign(machine, { isDurable: true }),
      save: async ({ snapshot, roomBytes, signal, pausing, staysFrozen = false }) => {
        if (roomBytes < SNAPSHOT_BYTES) throw new NoRoom('it needs at least 1 GB');
        await pausing(async () => {
          await unlessAborted(this.pause, signal);
          if (machine.hasEnded) throw new Error('QEMU ended.');
          this.saved.set(snapshot, Object.assign(machine, { frozen: staysFrozen }).memory);
        }, true);
        return { method: 'dirty_pages', pausedMs: 1 };
      },
    });
    this.machines.set(machine.id, machine);
    return machine;
  }

  async restore({ snapshot }, signal) {
    if (!this.saved.has(snapshot)) throw new Error('The snapshot is gone.');
    const restored = { memory: this.saved.get(snapshot), lostPrograms: this.salvaged.has(snapshot) };
    return Object.assign(await this.start({}, () => {}, signal), restored);
  }

  async spare(spec, _ready, signal) {
    const machine = Object.assign(await this.start(spec, () => {}, signal), { frozen: true, isSpare: true });
    const take = async () => Object.assign(machine, { frozen: false, isSpare: false });
    return { lost: machine.lost, take, discard: () => this.destroy(machine.id) };
  }
}
