import { messageOf } from "../../environment/errors.ts";
import type { ImageStore } from "../runtimes/executing.ts";
import type { ServedNode } from "../server/request.ts";
import { filesystemAt } from "../stats/disk.ts";
import { bytesToFree, type KnownImage, removableImages } from "./image-plan.ts";
import type { HousekeepingSettings } from "./settings.ts";

/** The Node's status lists just the largest images, each by a few of its names. */
const REPORTED_IMAGES = 50;
const REPORTED_NAMES = 5;

/** Keeps track of when each image was last used, and removes unused ones when their disk fills. */
export class ImageCollector {
  readonly #node: ServedNode;
  readonly #store: ImageStore;
  readonly #settings: HousekeepingSettings;
  #known: ReadonlyMap<string, KnownImage> | undefined;
  #isShort = false;

  constructor(node: ServedNode, store: ImageStore, settings: HousekeepingSettings) {
    this.#node = node;
    this.#store = store;
    this.#settings = settings;
  }

  async collect(): Promise<void> {
    await this.#survey();
    const path = (await this.#store.filesystem())?.path;
    if (path === undefined) return;
    const { imageGcHighThreshold, imageGcLowThreshold } = this.#settings;
    const wantedBytes = bytesToFree(await filesystemAt(path, ""), imageGcHighThreshold, imageGcLowThreshold);
    const freedBytes = wantedBytes > 0 ? await this.#free(wantedBytes, path) : 0;
    const wasShort = this.#isShort;
    this.#isShort = freedBytes < wantedBytes;
    const { view } = this.#node;
    const node = view.node();
    if (node === undefined || !this.#isShort || wasShort) return;
    const message = `Wanted to free ${wantedBytes} bytes of images, but only ${freedBytes} could go`;
    view.events.record(node, { type: "Warning", reason: "FreeDiskSpaceFailed", message });
  }

  /** Removes every image that may go, as the step before evicting pods. */
  async removeAllUnused(): Promise<void> {
    const path = (await this.#store.filesystem())?.path;
    if (path !== undefined) await this.#free(Number.POSITIVE_INFINITY, path);
  }

  #usedIds(): Set<string | undefined> {
    return new Set(this.#node.view.pods().flatMap(({ containers }) => containers.map(({ imageId }) => imageId)));
  }

  async #survey(): Promise<void> {
    const images = await this.#store.list();
    const usedIds = this.#usedIds();
    const nowMs = this.#node.clock.nowMs();
    const known = images.map((image) => {
      // What is there at the first look may be of any age, and counts as old.
      const firstSeenMs = this.#known === undefined ? 0 : (this.#known.get(image.id)?.firstSeenMs ?? nowMs);
      const lastUsedMs = usedIds.has(image.id) ? nowMs : (this.#known?.get(image.id)?.lastUsedMs ?? firstSeenMs);
      return { ...image, firstSeenMs, lastUsedMs };
    });
    this.#known = new Map(known.map((image) => [image.id, image]));
    const largest = images
      .toSorted((a, b) => b.sizeBytes - a.sizeBytes || a.id.localeCompare(b.id))
      .slice(0, REPORTED_IMAGES);
    this.#node.view.setImages(
      largest.map(({ names, sizeBytes }) => ({ names: names.slice(0, REPORTED_NAMES), sizeBytes })),
    );
  }

  /** An image's size is that of its download, and says little of the space that it takes, so the disk is measured. */
  async #free(wantedBytes: number, path: string): Promise<number> {
    const { clock, log } = this.#node;
    const neededIds = this.#usedIds().add(await this.#store.sandboxImageId());
    const youngAfterMs = clock.nowMs() - this.#settings.minimumImageAgeMs;
    const before = await filesystemAt(path, "");
    let freedBytes = 0;
    for (const { id, names } of removableImages([...(this.#known?.values() ?? [])], neededIds, youngAfterMs)) {
      if (freedBytes >= wantedBytes) break;
      if (this.#usedIds().has(id)) continue;
      try {
        await this.#store.remove(id);
        log.info("removed an unused image", { image: names.at(-1) ?? id });
      } catch (error) {
        log.warn("cannot remove an unused image", { image: id, error: messageOf(error) });
      }
      freedBytes = (await filesystemAt(path, "")).availableBytes - before.availableBytes;
    }
    return freedBytes;
  }
}
