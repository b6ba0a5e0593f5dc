import type { z } from 'zod';
import type { WorkspaceEvent } from '../../events/streams.js';
import { type clipboardRequest, COPY_GRANT_MS } from '../../protocol/clipboard.js';
import type { SecretInfo } from '../../protocol/credentials.js';
import { RigyardError } from '../../protocol/errors.js';
import { LIMITS } from '../../protocol/limits.js';
import { isoTime } from '../../protocol/units.js';
import { clipboardOf, type Workspace } from './evolve.js';
import { isSameSecret, type SecretId } from './rig-secrets.js';

type ClipboardChange = { person: string } & z.output<typeof clipboardRequest>;

export const workspaceOwnDeciders = {
  /** A secret that gets a new value keeps its placeholder, so that programs which hold that go on working. */
  SetSecret({ secrets }: Workspace, { secret }: { secret: SecretInfo }): WorkspaceEvent[] {
    const old = secrets.find((each) => isSameSecret(each, secret));
    if (!old && secrets.filter(({ rig }) => rig === secret.rig).length >= LIMITS.secrets) {
      const holder = secret.rig ? 'A rig' : 'A workspace';
      throw new RigyardError('too_large', `${holder} holds at most ${LIMITS.secrets} secrets. Remove one.`);
    }
    return [{ type: 'SecretSet', data: { ...secret, placeholder: (old ?? secret).placeholder } }];
  },

  RemoveSecret({ secrets }: Workspace, { name, rig }: SecretId): WorkspaceEvent[] {
    if (secrets.some((each) => isSameSecret(each, { name, rig })))
      return [{ type: 'SecretRemoved', data: { name, rig } }];
    const list = `rigyard secret ls${rig ? ` --rig ${rig}` : ''}`;
    throw new RigyardError(
      'not_found',
      `There is no secret ${name}${rig ? ' of this rig' : ''}. \`${list}\` lists them.`,
    );
  },

  ChooseClipboard(workspace: Workspace, { person, paste, copy }: ClipboardChange, now: number): WorkspaceEvent[] {
    const copying =
      copy === '10m'
        ? ({ copy: 'ask', copy_until: isoTime(now + COPY_GRANT_MS) } as const)
        : copy && { copy, copy_until: null };
    return [
      { type: 'ClipboardChosen', data: { ...clipboardOf(workspace, person), ...(paste && { paste }), ...copying } },
    ];
  },

  RecordBridge(_: Workspace, { surface, sha256 }: { surface: string; sha256: string }): WorkspaceEvent[] {
    return [{ type: 'BridgeInstalled', data: { surface, sha256 } }];
  },

  RecordReload(_: Workspace, { plugins }: { plugins: string[] }): WorkspaceEvent[] {
    return [{ type: 'ServerReloaded', data: { plugins } }];
  },
};
