import type { ImageStore } from "../executing.ts";
import type { Image } from "../runtime.ts";
import type { CriConnection } from "./connection.ts";
import { Cri } from "./protocol.ts";
import { imageReport } from "./translate.ts";

export async function findImage(cri: CriConnection, name: string): Promise<Image | undefined> {
  const { image } = await cri.call(Cri.imageStatus, { image: { image: name } });
  return image && imageReport(image);
}

export function criImageStore(cri: CriConnection, sandboxImage: string | undefined): ImageStore {
  return {
    list: async () => (await cri.call(Cri.listImages, {})).items.map(imageReport),
    async remove(imageId) {
      await cri.callIfFound(Cri.removeImage, { image: { image: imageId } });
    },
    // The runtime resolves the name, which may be written in many ways, to the one id.
    sandboxImageId: async () => (sandboxImage === undefined ? undefined : (await findImage(cri, sandboxImage))?.id),
    async filesystem() {
      const [usage] = (await cri.call(Cri.imageFilesystems, {})).items;
      return usage?.mountPoint ? { path: usage.mountPoint, usedBytes: usage.usedBytes ?? 0 } : undefined;
    },
    async writableLayerBytes() {
      const { items } = await cri.call(Cri.listStats, {});
      return new Map(items.map(({ container, writableLayer }) => [container.id, writableLayer.usedBytes ?? 0]));
    },
  };
}
