import { Nodes, Pods } from "../../src/api/types/core-v1.ts";
import { isFinished } from "./pods.ts";

function millicores(quantity = "0") {
  return quantity.endsWith("m") ? Number.parseInt(quantity, 10) : Number(quantity) * 1000;
}

/** No node is ever promised more CPU than it has, and so none has to turn a pod away. */
export function guardCapacity({ disk, world }) {
  disk.observers.push((pod, previous, collection) => {
    if (collection !== "pods" || !pod?.spec.nodeName) return;
    const { nodeName } = pod.spec;
    if (pod.status?.reason === "OutOfcpu") world.fail(`${nodeName} had no room for ${pod.metadata.name}`);
    if (previous?.spec.nodeName) return;
    const residents = disk.list(Pods).filter((each) => each.spec.nodeName === nodeName && !isFinished(each));
    const requests = residents.map(({ spec }) => millicores(spec.containers[0].resources?.requests?.cpu));
    const requested = requests.reduce((total, each) => total + each, 0);
    const allocatable = millicores(disk.get(Nodes, nodeName).status.allocatable.cpu);
    world.count("checks of capacity");
    if (requested > allocatable) world.fail(`${nodeName} is over-committed: ${requested}m of ${allocatable}m`);
  });
}
