import { UserError } from "../environment/errors.ts";

export type EtcdTls = { readonly caFile?: string; readonly certFile?: string; readonly keyFile?: string };

export type EtcdChoice = {
  readonly type: "etcd";
  /** Each as `HOST:PORT`. */
  readonly endpoints: readonly string[];
  /** Such as `/flotilla`. Clusters with different prefixes can share an etcd. */
  readonly prefix: string;
  readonly tls: EtcdTls | undefined;
  /** Refuse an unused prefix instead of starting a cluster there. */
  readonly mustExist?: boolean;
};

export type StoreChoice = ({ readonly type: "memory" } | { readonly type: "embedded" } | EtcdChoice) & {
  readonly encryptionKeyFile?: string;
};

/** The store as the command line and the library name it. */
export type StoreOptions = {
  readonly store: string;
  readonly encryptionKeyFile?: string;
  readonly etcdCaFile?: string;
  readonly etcdCertFile?: string;
  readonly etcdKeyFile?: string;
};

const ETCD_URL = /^(etcds?):\/\/([^/]+)(?:\/([\w.-]+)?)?$/;
const ENDPOINT = /^([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?$/i;
const DEFAULT_ETCD_PORT = 2379;

/** Reads `memory`, `embedded` or `etcd://HOST:PORT[,HOST:PORT…][/PREFIX]`. `etcds://`, or any TLS file, turns TLS on. */
export function parseStoreChoice(options: StoreOptions): StoreChoice {
  const { store, encryptionKeyFile, etcdCaFile: caFile, etcdCertFile: certFile, etcdKeyFile: keyFile } = options;
  const hasTlsFiles = Boolean(caFile || certFile || keyFile);
  if (store === "memory" || store === "embedded") {
    if (hasTlsFiles)
      throw new UserError(`The --etcd flags do nothing for the ${store} store. Pass --store etcd://HOST:PORT.`);
    return { type: store, encryptionKeyFile };
  }
  // The message below would repeat the password.
  if (store.includes("@")) {
    throw new UserError("--store takes no user or password. Pass --etcd-cert-file and --etcd-key-file instead.");
  }
  const [, scheme, list = "", prefix = "flotilla"] = ETCD_URL.exec(store.replace(/,etcds?:\/\//g, ",")) ?? [];
  const hosts = list.split(",");
  if (scheme === undefined || !hosts.every((host) => ENDPOINT.test(host))) {
    throw new UserError(
      `There is no store "${store}". Pass embedded, memory or etcd://HOST:PORT[,HOST:PORT…][/PREFIX].`,
    );
  }
  if (Boolean(certFile) !== Boolean(keyFile))
    throw new UserError("Pass --etcd-cert-file and --etcd-key-file together.");
  const endpoints = hosts.map((host) => (/:\d+$/.test(host) ? host : `${host}:${DEFAULT_ETCD_PORT}`));
  const tls = scheme === "etcds" || hasTlsFiles ? { caFile, certFile, keyFile } : undefined;
  return { type: "etcd", endpoints, prefix: `/${prefix}`, tls, encryptionKeyFile };
}
