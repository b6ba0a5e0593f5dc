import { createContext, use, useEffect } from 'react';
import type { RigInfo } from '../../src/client/index.js';

export type ShownRig = Pick<RigInfo, 'id' | 'surface'>;

export const TellShownRig = createContext<(rig: ShownRig | undefined) => void>(() => {});

/** Tells the palette which rig the page is about. */
export function useShownRig(rig: ShownRig | undefined): void {
  const tell = use(TellShownRig);
  const id = rig?.id;
  const surface = rig?.surface;
  useEffect(() => {
    tell(id && surface ? { id, surface } : undefined);
    return () => tell(undefined);
  }, [tell, id, surface]);
}
