/**
 * A creation that fails can still leave its sandbox or container behind: the answer was lost, or the runtime could not
 * undo its work. The runtime keeps that name taken, and would refuse every further try at the same attempt.
 */
import type { CriConnection } from "./connection.ts";
import { Cri } from "./protocol.ts";
import { POD_UID_LABEL } from "./translate.ts";

export async function removeHalfMadeSandbox(cri: CriConnection, podUid: string, attempt: number): Promise<void> {
  const { items } = await cri.call(Cri.listSandboxes, { filter: { labels: { [POD_UID_LABEL]: podUid } } });
  for (const { id } of items.filter(({ metadata }) => metadata.attempt === attempt)) {
    await cri.callIfFound(Cri.stopSandbox, { id });
    await cri.callIfFound(Cri.removeSandbox, { id });
  }
}

export async function removeHalfMadeContainer(
  cri: CriConnection,
  podUid: string,
  { name, attempt }: { readonly name: string; readonly attempt: number },
): Promise<void> {
  const { items } = await cri.call(Cri.listContainers, { filter: { labels: { [POD_UID_LABEL]: podUid } } });
  for (const { id } of items.filter(({ metadata }) => metadata.name === name && metadata.attempt === attempt)) {
    await cri.callIfFound(Cri.removeContainer, { id });
  }
}
