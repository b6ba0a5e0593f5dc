import type { WorkspaceFact } from '../../events/facts.js';
import type { CustomImage, RegistryLogin } from '../../protocol/images.js';

export interface ImagesState {
  images: CustomImage[];
  registries: RegistryLogin[];
}

export const NO_IMAGES: ImagesState = { images: [], registries: [] };

export function evolveImages(
  { images, registries }: ImagesState,
  event: WorkspaceFact,
): Partial<ImagesState> | undefined {
  switch (event.type) {
    case 'ImageAdded': {
      const old = images.find(({ name }) => name === event.data.name);
      const added = { ...event.data, added_at: event.at, used_for: old?.used_for ?? [] };
      return { images: [...images.filter((image) => image !== old), added] };
    }
    case 'ImageRemoved':
      return { images: images.filter(({ name }) => name !== event.data.name) };
    case 'ImageChosen': {
      const { kind, name } = event.data;
      const mark = (image: CustomImage): CustomImage => ({
        ...image,
        used_for: [...image.used_for.filter((each) => each !== kind), ...(image.name === name ? [kind] : [])],
      });
      return { images: images.map(mark) };
    }
    case 'RegistryLoggedIn':
    case 'RegistryLoggedOut': {
      const others = registries.filter(({ registry }) => registry !== event.data.registry);
      return { registries: event.type === 'RegistryLoggedIn' ? [...others, event.data] : others };
    }
  }
}
