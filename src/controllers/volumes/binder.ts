import { keyOf } from "../../api/object.ts";
import {
  type PersistentVolume,
  type PersistentVolumeClaim,
  PersistentVolumeClaims,
  PersistentVolumes,
} from "../../api/types/core-v1.ts";
import { StorageClasses } from "../../api/types/storage-v1.ts";
import { defineController } from "../../reconcile/controller.ts";
import { storageClassNameOf } from "../../rules/volumes.ts";
import { combine } from "../combine.ts";
import { planClaim } from "./claim-plan.ts";
import { claimsByVolume, freeVolumesByClass, volumesByClaim, waitingClaimsByClass } from "./indexes.ts";
import { planVolume } from "./volume-plan.ts";

const NAME = "persistent-volume-binder";

const claimLoop = defineController({
  name: NAME,
  // Claims of one class want the same volume first, so more workers would mostly conflict.
  workers: 2,
  setUp(on) {
    const claims = on.primary(PersistentVolumeClaims);
    const waitingFor = (className: string): string[] => claims.index(waitingClaimsByClass).get(className).map(keyOf);
    const volumes = on.related(PersistentVolumes, (current, previous) => {
      const volume = current ?? previous;
      if (volume === undefined) return [];
      const naming = claims.index(claimsByVolume).get(volume.metadata.name).map(keyOf);
      return [...naming, ...volumesByClaim(volume), ...freeVolumesByClass(volume).flatMap(waitingFor)];
    });
    const classes = on.related(StorageClasses, (current, previous) =>
      ["", (current ?? previous)?.metadata.name ?? ""].flatMap(waitingFor),
    );

    function candidatesFor(claim: PersistentVolumeClaim): PersistentVolume[] {
      if (claim.spec.volumeName) {
        const named = volumes.get(claim.spec.volumeName);
        return named ? [named] : [];
      }
      const reserved = volumes.index(volumesByClaim).get(keyOf(claim));
      return [...reserved, ...volumes.index(freeVolumesByClass).get(storageClassNameOf(claim))];
    }

    return {
      observe(key) {
        const claim = claims.get(key);
        return claim && { claim, volumes: candidatesFor(claim), classes: classes.list() };
      },
      plan: planClaim,
    };
  },
});

const volumeLoop = defineController({
  name: NAME,
  setUp(on) {
    const volumes = on.primary(PersistentVolumes);
    const claims = on.related(PersistentVolumeClaims, (current, previous) => {
      const claim = current ?? previous;
      return claim ? volumes.index(volumesByClaim).get(keyOf(claim)).map(keyOf) : [];
    });
    return {
      observe(name) {
        const volume = volumes.get(name);
        return volume && { volume, claim: claims.get(volumesByClaim(volume)[0] ?? "") };
      },
      plan: planVolume,
    };
  },
});

export const volumeBinder = combine({ name: NAME }, [claimLoop, volumeLoop]);
