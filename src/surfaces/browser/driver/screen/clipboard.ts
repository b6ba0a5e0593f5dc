import { PNG, type Selection, textOffers, URIS, uriList } from '../../../shared/driver/selection.js';
import type { Clipboard } from '../engine.js';

export function clipboardOf(selection: Selection): Clipboard {
  return {
    writes: async () => selection.claims,
    read: () => selection.read(),
    readText: async () => (await selection.read({ withImage: false })).text,
    writeText: (text) => selection.offer(textOffers(text)),
    writeImage: (png) => selection.offer({ [PNG]: png }),
    writeFiles: (paths) => selection.offer({ [URIS]: uriList(paths) }),
  };
}
