import { AbortScope, type ActionContext } from '../../plugin/index.js';

const CONTROL_CHECK_MS = 100;

/** Aborts with the action, and when a person takes control: long input must stop then, or the two would type into each other. */
export function whileAllowed(context: ActionContext): AbortScope {
  const scope = new AbortScope(context.signal);
  const watch = setInterval(() => {
    const refusal = context.refusal();
    if (refusal) scope.abort(refusal);
  }, CONTROL_CHECK_MS);
  return scope.defer(() => clearInterval(watch));
}
