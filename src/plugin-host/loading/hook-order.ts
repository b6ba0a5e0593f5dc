import { hooksInto, type PluginHook } from '../../actors/actions/policies.js';
import type { Finding } from '../../protocol/plugins.js';

const precedes = (a: PluginHook, b: PluginHook): boolean =>
  a.plugin !== b.plugin && Boolean(a.before?.includes(b.plugin) || b.after?.includes(a.plugin));

function sharedAction(a: PluginHook, b: PluginHook): string | undefined {
  if (a.actions === '*') return b.actions === '*' ? 'every action' : b.actions[0];
  return a.actions.find((action) => hooksInto(b, action));
}

/** Orders hooks as they ask, and otherwise as they are listed. Finds those whose order matters and is left open. */
export function orderHooks(listed: readonly PluginHook[]): { hooks: PluginHook[]; findings: Finding[] } {
  const findings: Finding[] = [];
  /** In order, each with all that must come before it. */
  const placed = new Map<PluginHook, Set<PluginHook>>();
  const needs = (hook: PluginHook): PluginHook[] =>
    listed.filter(
      (other, index) => precedes(other, hook) || (other.plugin === hook.plugin && index < listed.indexOf(hook)),
    );

  for (let left = [...listed]; left[0]; left = left.filter((hook) => !placed.has(hook))) {
    const free = left.find((hook) => needs(hook).every((other) => placed.has(other)));
    const hook = free ?? left[0];
    if (!free) {
      const circle = [...new Set(left.map(({ plugin }) => plugin))].join(', ');
      findings.push({ plugin: hook.plugin, message: `The order of the hooks of ${circle} goes in a circle.` });
    }
    const earlier = new Set(needs(hook).flatMap((other) => [other, ...(placed.get(other) ?? [])]));
    for (const other of placed.keys()) {
      const action = !earlier.has(other) && sharedAction(other, hook);
      const fix = `In one of the two hooks, name the other plugin under after or before.`;
      if (action)
        findings.push({
          plugin: hook.plugin,
          message: `It and ${other.plugin} both hook ${action}, in no order. ${fix}`,
        });
    }
    placed.set(hook, earlier);
  }
  return { hooks: [...placed.keys()], findings };
}
