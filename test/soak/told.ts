/** All that the server has acknowledged, to a caller or on the feed. */
export class Told {
  readonly rigs = new Set<string>();
  readonly ready = new Set<string>();
  readonly ends = new Map<string, string>();
  readonly actions = new Set<string>();
  /** The hashes of events. */
  readonly fed: string[] = [];

  opened({ id }) {
    this.rigs.add(id);
    this.ready.add(id);
  }

  closed({ id, state }) {
    this.ends.set(id, state);
  }

  action(reply) {
    if (reply.action_id) this.actions.add(reply.action_id);
    return reply;
  }

  /** What the log lacks of that, and where it breaks its own rules. */
  faultsIn(events) {
    const faults = [];
    const ready = new Set();
    const ends = new Map();
    const outcomes = new Map();
    for (const { rig, type, data } of events) {
      if (type === 'RigReady') ready.add(rig);
      if (/^(Rig|Action)/.test(type) && ends.has(rig)) faults.push(`${rig} has ${type} after its end`);
      if (type === 'RigRequested') this.rigs.add(rig);
      if (type === 'RigClosed' || type === 'RigFailed') ends.set(rig, type === 'RigClosed' ? 'closed' : 'failed');
      if (type === 'ActionStarted') outcomes.set(data.action_id, []);
      if (type === 'ActionEnded') outcomes.get(data.action_id).push(data.outcome);
    }
    for (const id of this.rigs) if (!ends.has(id)) faults.push(`${id} has no end`);
    for (const id of this.ready) if (!ready.has(id)) faults.push(`${id} was given as ready, and the log lacks that`);
    for (const [id, state] of this.ends) if (ends.get(id) !== state) faults.push(`${id} was given as ${state}`);
    for (const [id, all] of outcomes) if (all.length !== 1) faults.push(`${id} has the outcomes [${all}]`);
    for (const id of this.actions)
      if (outcomes.get(id)?.[0] !== 'ok') faults.push(`${id} was acknowledged, and is not in the log as done`);
    const hashes = new Set(events.map(({ hash }) => hash));
    for (const hash of this.fed) if (!hashes.delete(hash)) faults.push(`${hash} was fed twice, or is not in the log`);
    return faults;
  }
}
