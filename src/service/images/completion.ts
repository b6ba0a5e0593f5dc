import type { Admission } from '../../actors/capacity/admission.js';
import { COMPLETING_RULES } from '../../actors/egress/reach.js';
import type { Backend } from '../../actors/host/machine.js';
import type { Complete } from '../../actors/images/image-store.js';
import type { Chokepoint } from '../../actors/rig/chokepoint.js';
import type { Launcher } from '../../actors/rig/launcher.js';
import type { ActionIo } from '../../plugin/action.js';
import { RigyardError } from '../../protocol/errors.js';
import type { PinnedImage } from '../../protocol/images.js';
import { LIMITS } from '../../protocol/limits.js';
import { SERVER, SYSTEM } from '../../protocol/principal.js';
import { DEFAULT_SLOT } from '../../protocol/rig.js';

const SCRIPT = '/.rigyard/agent/complete-image.sh';
const LAYER = '/var/tmp/rigyard-layer.tar';
/** Emulated, apt can take most of an hour. */
const LIFETIME_MS = 4 * 3_600_000;
const MEMORY_BYTES = 1024 ** 3;
/** The script's own words for how far it is. Nothing else that the guest says becomes a stage. */
const STAGE = /^rigyard: (reading package lists|downloading packages|installing packages|packing)$/gm;

async function* nothing(): AsyncGenerator<Buffer> {}

export interface CompletionParts {
  admission: Admission;
  chokepoint: Chokepoint;
  launcher: Launcher;
  recorded: boolean;
}

/** An image's own apt is code from a stranger, so it runs in a rig, which shows in the log as any other does. */
export function completionIn(
  { admission, chokepoint, launcher, recorded }: CompletionParts,
  { workspace, backend, image }: { workspace: string; backend: Backend; image: PinnedImage },
): Complete {
  return async (packages, write, report) => {
    const adding = `adding ${packages.join(', ')} to the image`;
    report(adding);
    const live = await admission.open({
      workspace,
      conversation: null,
      by: SYSTEM,
      launcher,
      lifetimeMs: LIFETIME_MS,
      quotas: [],
      spec: {
        surface: 'terminal',
        slot: DEFAULT_SLOT,
        engine: null,
        image: { ...image, completing: true },
        backend: backend.name,
        enclosure: backend.enclosure,
        memory_bytes: MEMORY_BYTES,
        idle_ms: 60_000,
        worktree: null,
        local_worktree: null,
        repository: null,
        repositories: [],
        allow: COMPLETING_RULES,
        host_ports: [],
        forward_ports: false,
        recorded,
      },
    });
    const act = (request: object, output: ActionIo['output']): ReturnType<Chokepoint['act']> =>
      chokepoint.act(live, SERVER, request, { io: { input: nothing(), output } });
    try {
      let said = '';
      const reply = await act({ action: 'exec', argv: ['/bin/sh', SCRIPT, LAYER, ...packages] }, async (_, bytes) => {
        said += String(bytes);
        const stage = [...said.matchAll(STAGE)].at(-1)?.[1];
        if (stage) report(`adding what the image lacks, in ${live.rig.id}: ${stage}`);
        said = said.slice(-LIMITS.consoleTailBytes);
      });
      if (Reflect.get(reply, 'exit_code') !== 0) {
        const detail = `${image.name} lacks ${packages.join(', ')}, and its apt could not install them. Add them to the image.`;
        throw new RigyardError('action_failed', detail, said);
      }
      await act({ action: 'get_file', path: LAYER }, (_, bytes) => write(bytes));
    } finally {
      await live.mailbox.send({ type: 'Close', caller: SERVER });
      await live.gone;
    }
  };
}
