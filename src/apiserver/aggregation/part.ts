import type { Credentials } from "../../pki/credentials.ts";
import type { PartFactory } from "../part.ts";
import { Aggregator } from "./aggregator.ts";
import { apiServices } from "./api-services.ts";
import { keepLocalApiServices } from "./local.ts";

/** APIServices: the list of group versions, and the way for another server to answer for one. */
export function aggregationPart({ frontProxyCa }: Credentials): PartFactory {
  return (server) => {
    const aggregator = new Aggregator(server, frontProxyCa);
    return {
      resources: [apiServices],
      bootstrap: async () => aggregator.follow(),
      async run() {
        await Promise.all([keepLocalApiServices(server), aggregator.run()]);
      },
    };
  };
}
